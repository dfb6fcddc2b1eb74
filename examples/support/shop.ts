import { ToolError } from "doggedly";

// Invented data. A real shop would ask its order system and a weather service.

export interface Order {
  orderId: string;
  item: string;
  totalCents: number;
  status: "packing" | "shipped" | "delivered";
  destination: string;
}

export interface Weather {
  city: string;
  conditions: string;
  celsius: number;
}

const ORDERS: Order[] = [
  { orderId: "SP-1024", item: "two-person tent", totalCents: 18_900, status: "delivered", destination: "Lisbon" },
  { orderId: "SP-1025", item: "head torch", totalCents: 3_450, status: "delivered", destination: "Oslo" },
  { orderId: "SP-1026", item: "rain jacket", totalCents: 12_000, status: "shipped", destination: "São Paulo" },
  { orderId: "SP-1027", item: "camping stove", totalCents: 6_475, status: "packing", destination: "Tokyo" },
];

const WEATHER: Weather[] = [
  { city: "Lisbon", conditions: "sunny", celsius: 21 },
  { city: "Oslo", conditions: "snowing", celsius: -3 },
  { city: "São Paulo", conditions: "stormy", celsius: 27 },
  { city: "Tokyo", conditions: "overcast", celsius: 14 },
];

const ignoringCaseAndAccents = new Intl.Collator("en", { sensitivity: "base" });

export function findOrder(orderId: string): Order {
  const order = ORDERS.find((candidate) => candidate.orderId === orderId);
  if (order) return order;
  throw new ToolError("order_not_found", `There is no order ${orderId}. Please check the number.`);
}

export function findWeather(city: string): Weather {
  const weather = WEATHER.find((candidate) => ignoringCaseAndAccents.compare(candidate.city, city) === 0);
  if (weather) return weather;
  const covered = WEATHER.map((candidate) => candidate.city).join(", ");
  throw new ToolError("city_not_covered", `There is no weather report for ${city}, only for ${covered}.`);
}

export function dollars(cents: number): string {
  return `$${(cents / 100).toFixed(2)}`;
}
