import { expect, inject, onTestFinished, test } from "vitest";
import { checkPage, newPage, openConsole } from "../support/chromium.ts";
import { newOrganization } from "../support/members.ts";
import { startService } from "../support/service.ts";
import { newProject } from "../support/stack.ts";

const server = inject("stack");

const LOGO =
  '<svg xmlns="http://www.w3.org/2000/svg" width="120" height="40"><script>alert(1)</script><rect width="120" height="40" rx="8" fill="teal"/></svg>';

const handbook = (outside: string) => `# Refunds

A refund over **$100** needs [approval](limits.md). <b>Bold?</b> [Click](javascript:alert(1))

![The logo](logo.svg) ![A tracker](${outside}/pixel.png)

| Amount | Who approves |
| --- | --- |
| Up to $100 | Nobody |
| More | The shift's lead |

\`\`\`mermaid
flowchart LR
  A[Request] --> B{Over $100?} -->|yes| C[Approve] --> D[Pay]
  B -->|no| D
\`\`\`
`;

const NOTEBOOK = {
  cells: [
    { cell_type: "markdown", source: ["## Refund rate\n", "By month."] },
    {
      cell_type: "code",
      source: "rate = refunds / orders\nprint(rate)",
      outputs: [{ text: ["0.031\n"] }, { data: { "text/html": "<script>alert(1)</script>", "text/plain": "A table" } }],
    },
  ],
};

test("Markdown, Mermaid, pictures, notebooks and PDF are shown, and reach nothing outside", async () => {
  const outside = await startService();
  onTestFinished(outside.stop);
  const owner = await newOrganization(server);
  const { client, projectId } = await newProject(owner, { name: "Shop" });
  const printer = await newPage(owner);
  await printer.setContent("<h1>Invoice 1001</h1><p>Two notebooks, $9.00</p>");
  const files = {
    "refunds.md": handbook(outside.url),
    "logo.svg": LOGO,
    "rate.ipynb": JSON.stringify(NOTEBOOK),
    "invoice.pdf": await printer.pdf(),
  };
  for (const [name, body] of Object.entries(files))
    await client.documents.upload({ projectId, path: `store/handbook/${name}`, body });

  const page = await openConsole(owner, `/projects/${projectId}/documents`);
  await page.getByRole("link", { name: "refunds.md" }).waitFor();
  await checkPage(page, "documents");
  await page.getByRole("link", { name: "refunds.md" }).click();
  for (const name of ["The logo", "Diagram"]) {
    await expect.poll(() => page.getByRole("img", { name }).evaluate((image) => image.naturalWidth)).toBeGreaterThan(0);
  }
  await page.getByText("<b>Bold?</b>").waitFor();
  expect(await page.getByRole("link", { name: "Click" }).count()).toBe(0);
  expect(await page.getByRole("link", { name: "approval" }).getAttribute("href")).toMatch(
    /documents\/store\/handbook\/limits.md$/,
  );
  await checkPage(page, "document-markdown");

  await page.goBack();
  await page.getByRole("link", { name: "rate.ipynb" }).click();
  await page.getByText("A table").waitFor();
  await checkPage(page, "document-notebook");
  await page.goBack();
  await page.getByRole("link", { name: "invoice.pdf" }).click();
  await page.getByRole("img", { name: /Invoice\s+1001/ }).waitFor();
  expect(page.workers()).toHaveLength(1);
  await checkPage(page, "document-pdf");
  expect(outside.received).toEqual([]);
});

test("files that would hold up the page are not drawn, and a link leads only where it seems to", async () => {
  const owner = await newOrganization(server);
  const { client, projectId } = await newProject(owner);
  const copies = Array.from(
    { length: 9 },
    (_, level) => `<g id="g${level + 1}">${`<use href="#g${level}"/>`.repeat(10)}</g>`,
  );
  const files = {
    "marks.md": "*a ".repeat(50_000) + "a* ".repeat(50_000),
    "copies.svg": `<svg xmlns="http://www.w3.org/2000/svg"><rect id="g0" width="1" height="1"/>${copies.join("")}</svg>`,
    "cells.ipynb": JSON.stringify({ cells: Array(100_000).fill({ cell_type: "code", source: "1" }) }),
    "links.md": "[Climbs](..%2F..%2F..%2F..%2F..%2Faccount) [Leaves](//example.com/a) [Stays](/store/a.md)",
  };
  for (const [name, body] of Object.entries(files))
    await client.documents.upload({ projectId, path: `store/${name}`, body });
  const store = `/projects/${projectId}/documents/store`;
  const page = await openConsole(owner, `${store}/marks.md`);
  await page.getByText("too long or too intricate to format").waitFor();
  await page.goto(`${store}/copies.svg`);
  await page.getByText("too intricate to show").waitFor();
  await page.goto(`${store}/cells.ipynb`);
  await page.getByRole("button", { name: "Show more" }).waitFor();
  expect(await page.locator(".fw-code").count()).toBeLessThanOrEqual(400);
  await page.goto(`${store}/links.md`);
  await page.getByText("Climbs").waitFor();
  const links = await page.evaluate(
    "[...document.querySelectorAll('.preview a')].map((link) => link.getAttribute('href'))",
  );
  expect(links).toEqual(["https://example.com/a", `${store}/a.md`]);
});

test("an edit survives a reload and another's save, and an old version comes back", async () => {
  const owner = await newOrganization(server);
  const { client, projectId } = await newProject(owner, { name: "Shop" });
  const path = "store/hours 100%.txt";
  const textNow = async () => (await client.documents.read({ projectId, path })).text;
  await client.documents.write({ projectId, path, text: "Open at 9\r\n" });
  const page = await openConsole(owner, `/projects/${projectId}/documents`);
  await page.getByRole("link", { name: "hours" }).click();
  await page.getByRole("button", { name: "Edit" }).click();
  await page.getByRole("textbox").press("Control+End");
  await page.keyboard.type("Close at 5");
  await client.documents.write({ projectId, path, text: "Open at 8\r\n" });
  await page.reload();
  await page.getByText("Someone saved version 2").waitFor();
  await checkPage(page, "document-edit");
  await page.getByRole("button", { name: "Save mine over it" }).click();
  await page.getByRole("link", { name: "Version 3" }).waitFor();
  expect(await textNow()).toBe("Open at 9\r\nClose at 5");
  await page.getByRole("button", { name: "Changes" }).click();
  await page.getByRole("deletion").getByText("Open at 8").waitFor();
  await checkPage(page, "document-changes");

  await page.getByRole("link", { name: "Version 2" }).click();
  await page.getByRole("button", { name: "Restore it" }).click();
  await page.getByRole("link", { name: "Version 4" }).waitFor();
  expect(await textNow()).toBe("Open at 8\r\n");
  const [download] = await Promise.all([
    page.waitForEvent("download"),
    page.getByRole("link", { name: "Download" }).click(),
  ]);
  expect(await download.failure()).toBeNull();

  await page.getByRole("button", { name: "Share" }).click();
  await page.getByLabel("With").selectOption("anyone");
  await page.getByRole("button", { name: "Make the link" }).click();
  await page.getByRole("dialog", { name: "Copy the link" }).waitFor();
  await page.goto(`/projects/${projectId}/documents?view=links`);
  await page.getByText("Anyone who has the link").waitFor();
  await checkPage(page, "document-links");
});
