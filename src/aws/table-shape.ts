import type { CreateTableCommandInput, KeySchemaElement } from "@aws-sdk/client-dynamodb";
import { INDEXES } from "../store/table.ts";

export const PRIMARY_KEY = { partition: "pk", sort: "sk" };

function keySchema({ partition, sort }: { partition: string; sort: string }): KeySchemaElement[] {
  return [
    { AttributeName: partition, KeyType: "HASH" },
    { AttributeName: sort, KeyType: "RANGE" },
  ];
}

export const TABLE_SHAPE: Omit<CreateTableCommandInput, "TableName"> = {
  BillingMode: "PAY_PER_REQUEST",
  KeySchema: keySchema(PRIMARY_KEY),
  AttributeDefinitions: [PRIMARY_KEY, ...Object.values(INDEXES)]
    .flatMap(({ partition, sort }) => [partition, sort])
    .map((name) => ({ AttributeName: name, AttributeType: "S" })),
  GlobalSecondaryIndexes: Object.entries(INDEXES).map(([name, key]) => ({
    IndexName: name,
    KeySchema: keySchema(key),
    Projection: { ProjectionType: "KEYS_ONLY" },
  })),
};
