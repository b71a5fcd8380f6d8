// One process of Graphile Worker.  Its arguments: a connection URL, and its options as JSON.
"use strict";

const http = require("node:http");
const { Logger, run } = require("graphile-worker");

const [connectionString, options] = process.argv.slice(2);

// node:http with kept connections is several times as fast as fetch.
const agent = new http.Agent({ keepAlive: true });

function insert({ n }, helpers) {
  return helpers.withPgClient(async (client) => {
    await client.query({ name: "insert", text: "INSERT INTO effect VALUES ($1)", values: [n] });
  });
}

function post({ url, n }) {
  return new Promise((resolve, reject) => {
    const headers = { "Content-Type": "application/json" };
    const request = http.request(url, { method: "POST", agent, headers }, (response) => {
      const { statusCode } = response;
      response.on("end", () => (statusCode < 300 ? resolve() : reject(new Error(statusCode))));
      response.resume();
    });
    request.on("error", reject).end(JSON.stringify({ n }));
  });
}

const logger = new Logger(() => (level, message) => {
  if (level === "error") console.error(message);
});

run({
  taskList: { insert, post },
  parsedCronItems: [],
  logger,
  preset: { worker: { connectionString, ...JSON.parse(options) } },
}).then(({ promise }) => promise);
