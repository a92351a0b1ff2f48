const textOf = (number) => data.texts[number];

function startViewer(figure) {
  const { facets, exhibits } = data.parts[figure.dataset.part];
  const filters = facets.map((_, index) => {
    const values = [...new Set(exhibits.map((exhibit) => textOf(exhibit.facets[index])))].sort();
    return element("select", {}, new Option("any", ""), ...values.map((value) => new Option(value, `=${value}`)));
  });
  const search = element("input", { type: "search", size: 14 });
  const list = element("select", { class: "exhibits" });
  const count = element("span");
  const [previous, next] = ["Previous", "Next"].map((name) => element("button", {}, name));
  let matching = [];

  function show(place) {
    list.selectedIndex = place;
    previous.disabled = place <= 0;
    next.disabled = place >= matching.length - 1;
    const parts = matching.length ? exhibitParts(matching[place]) : ["Nothing matches these filters."];
    figure.querySelector(".exhibit").replaceChildren(...parts);
    const marked = figure.querySelector(".markable.wrong") ?? figure.querySelector(".markable");
    marked?.click();
    const first = figure.querySelector(".exchange.wrong") ?? marked;
    if (first) first.parentElement.scrollTop = first.offsetTop - 40;
  }

  function filter() {
    const words = search.value.toLowerCase();
    const holds = (text) => text.toLowerCase().includes(words);
    matching = exhibits.filter(
      (exhibit) =>
        filters.every(({ value }, index) => !value || value === `=${textOf(exhibit.facets[index])}`) &&
        (holds(exhibit.title) ||
          [...exhibit.exchanges.map(([[, , reply]]) => reply), ...exhibit.facts].map(textOf).some(holds)),
    );
    list.replaceChildren(...matching.map((exhibit) => new Option(exhibit.title)));
    count.textContent = `${matching.length.toLocaleString("en")} found`;
    show(0);
  }

  for (const control of [...filters, search]) control.addEventListener("input", filter);
  list.addEventListener("input", () => show(list.selectedIndex));
  previous.addEventListener("click", () => show(list.selectedIndex - 1));
  next.addEventListener("click", () => show(list.selectedIndex + 1));
  figure.querySelector(".filters").append(
    ...filters.map((select, index) => element("label", {}, facets[index], select)),
    element("label", {}, "id or reply holds", search),
    element("label", {}, count, list),
    previous,
    next,
  );
  filter();
}

function exhibitParts(exhibit) {
  const marks = ["true", "chosen"].map((kind) => element("path", { class: kind }));
  const conversation = element(
    "div",
    { class: "conversation" },
    ...exhibit.exchanges.map((exchange) => exchangeCard(exchange, marks)),
    ...exhibit.facts.map((fact) => element("p", {}, textOf(fact))),
  );
  if (exhibit.picture) return [picturePanel(data.pictures[exhibit.picture], marks), conversation];
  return exhibit.signal ? [conversation, drawSignal(data.signals[exhibit.signal])] : [conversation];
}

function picturePanel({ source, size }, marks) {
  const overlay = size && element("svg", { viewBox: `0 0 ${size.join(" ")}` }, ...marks);
  const picture = element("div", { class: "picture" }, element("div", {}, element("img", { src: source, alt: "The ECG" }), overlay));
  picture.addEventListener("click", (event) => {
    const frame = picture.getBoundingClientRect();
    const [x, y] = [event.clientX - frame.left, event.clientY - frame.top];
    const before = picture.scrollWidth;
    picture.classList.toggle("zoomed");
    const growth = picture.scrollWidth / before - 1;
    picture.scrollTo(x * growth, y * growth);
  });
  const keys = size ? [element("span", { class: "key true" }, "right answer"), element("span", { class: "key chosen" }, "chosen")] : [];
  return element("div", {}, picture, element("p", { class: "about" }, "Click to enlarge.", ...keys));
}

function exchangeCard([texts, paths, options, answer, choice, isRight], marks) {
  const [label, question, reply, reading] = texts.map(textOf);
  const outcome = isRight === null ? "" : isRight ? "right" : "wrong";
  const option = (number) =>
    element(
      "li",
      { class: answer.includes(number) ? "is-answer" : "" },
      textOf(number),
      answer.includes(number) ? " ✓" : null,
      choice.includes(number) ? element("i", {}, " ← chosen") : null,
    );
  const card = element(
    "div",
    { class: `exchange ${outcome}` },
    element("header", {}, label, element("span", { class: "outcome" }, outcome)),
    element("p", {}, question),
    options.length
      ? element("ul", {}, ...options.map(option))
      : element("p", { class: "is-answer" }, `Reference: ${answer.map(textOf).join(", ")}`),
    element("p", { class: "reply" }, reply),
    element("p", { class: "about" }, reading),
  );
  if (paths.some(textOf)) {
    card.classList.add("markable");
    card.tabIndex = 0;
    const mark = () => {
      card.parentElement.querySelector(".marked")?.classList.remove("marked");
      card.classList.add("marked");
      marks.forEach((path, index) => path.setAttribute("d", textOf(paths[index])));
    };
    card.addEventListener("click", mark);
    card.addEventListener("focus", mark);
  }
  return card;
}
