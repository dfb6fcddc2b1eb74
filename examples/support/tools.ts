import { defineTool } from "doggedly";
import { evaluate } from "./arithmetic.ts";
import { findOrder, findWeather } from "./shop.ts";

export const orderId = {
  type: "string",
  pattern: "^SP-[0-9]+$",
  description: "The order number, in capitals, such as SP-1024",
} as const;

export const getOrderStatus = defineTool({
  name: "get_order_status",
  description:
    "Looks up one order: its item, total in US cents, delivery status and destination city. " +
    "Call when the customer asks about an order, and before refunding one.",
  parameters: { type: "object", properties: { orderId }, required: ["orderId"], additionalProperties: false },
  effect: "read",
  execute: ({ orderId }) => findOrder(orderId),
});

export const getWeather = defineTool({
  name: "get_weather",
  description:
    "Gives the current conditions and temperature in a city that the shop delivers to. It has no forecasts. " +
    "Call when the customer asks about the weather, or to report it at an order's destination.",
  parameters: {
    type: "object",
    properties: { city: { type: "string", description: "The city's name without its country, such as Lisbon" } },
    required: ["city"],
    additionalProperties: false,
  },
  effect: "read",
  execute: ({ city }) => findWeather(city),
});

export const calculate = defineTool({
  name: "calculate",
  description:
    "Works out an arithmetic expression. " +
    "Call for any total, share or discount, instead of doing the arithmetic yourself.",
  parameters: {
    type: "object",
    properties: {
      expression: {
        type: "string",
        maxLength: 200,
        description:
          "Numbers, + - * / and parentheses, with no units or thousands separators, such as (189 - 20) * 0.15",
      },
    },
    required: ["expression"],
    additionalProperties: false,
  },
  effect: "read",
  execute: ({ expression }) => ({ expression, value: evaluate(expression) }),
});
