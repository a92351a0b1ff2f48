"use strict";

// Users' text reaches the page only through `append`, which never reads it as HTML.
const data = JSON.parse(document.getElementById("data").textContent);

function element(tag, attributes = {}, ...children) {
  const isSvg = ["svg", "path", "text"].includes(tag);
  const node = document.createElementNS(`http://www.w3.org/${isSvg ? "2000/svg" : "1999/xhtml"}`, tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.append(...children.filter((child) => child !== null));
  return node;
}

function millivolts(packed) {
  const bytes = Uint8Array.from(atob(packed), (character) => character.charCodeAt(0));
  return Array.from(new Int16Array(bytes.buffer), (microvolts) => microvolts / 1000);
}

// Leads under one another on a 5 mm grid, at 25 mm/s and 10 mm/mV. The last version is on top.
function drawSignal({ rate, leads, versions }) {
  const samples = versions.map((version) => version.microvolts.map(millivolts));
  const width = (25 * samples[0][0].length) / rate;
  const drawing = [];
  let height = 0;
  leads.forEach((lead, row) => {
    const all = samples.flatMap((version) => version[row]);
    const top = Math.ceil(2 * all.reduce((a, b) => Math.max(a, b)) + 0.5) * 5;
    const bottom = Math.floor(2 * all.reduce((a, b) => Math.min(a, b))) * 5;
    samples.forEach((version, index) => {
      const points = version[row].map((mv, at) => `${(25 * at) / rate},${height + top - 10 * mv}`);
      const stroke = index === samples.length - 1 ? "#0b3d66" : "#e69f00";
      drawing.push(element("path", { d: `M${points.join(" ")}`, fill: "none", stroke, "stroke-width": 0.25 }));
    });
    drawing.push(element("text", { x: 0.8, y: height + 3.6 }, lead));
    height += top - bottom;
  });
  let grid = "";
  for (let x = 0; x <= width; x += 5) grid += `M${x},0V${height}`;
  for (let y = 0; y <= height; y += 5) grid += `M0,${y}H${width}`;
  const paper = element("path", { d: grid, stroke: "#f3c9c9", "stroke-width": 0.15 });
  const names = versions.map((version) => version.name);
  const key = names.length > 1 ? `Orange: ${names[0]}. Blue: ${names.at(-1)}` : names[0];
  return element(
    "div",
    {},
    element("p", { class: "about" }, `${key}. A square is 0.2 s by 0.5 mV.`),
    element("svg", { class: "ecg", viewBox: `0 0 ${width} ${height}`, role: "img" }, paper, ...drawing),
  );
}
