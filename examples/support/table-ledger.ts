import {
  ConditionalCheckFailedException,
  DynamoDBClient,
  GetItemCommand,
  PutItemCommand,
} from "@aws-sdk/client-dynamodb";
import type { Ledger, Refund } from "./ledger.ts";

/** One item a refund, in a DynamoDB table whose partition key is `orderId`. */
export function tableLedger(tableName: string, client: DynamoDBClient = new DynamoDBClient()): Ledger {
  async function find(orderId: string): Promise<Refund | undefined> {
    // A stale "no refund" would tell `reconcile` that it is safe to pay again.
    const { Item } = await client.send(
      new GetItemCommand({ TableName: tableName, Key: { orderId: { S: orderId } }, ConsistentRead: true }),
    );
    return Item && { refundId: String(Item.refundId?.S), orderId, cents: Number(Item.cents?.N) };
  }

  async function add(refund: Refund): Promise<Refund> {
    const { refundId, orderId, cents } = refund;
    try {
      await client.send(
        new PutItemCommand({
          TableName: tableName,
          Item: { orderId: { S: orderId }, refundId: { S: refundId }, cents: { N: String(cents) } },
          ConditionExpression: "attribute_not_exists(orderId)",
        }),
      );
      return refund;
    } catch (error) {
      const standing = error instanceof ConditionalCheckFailedException && (await find(orderId));
      if (standing) return standing;
      throw error;
    }
  }

  return { add, find };
}
