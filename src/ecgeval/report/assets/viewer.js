const textOf = (number) => data.texts[number];

// Builds a viewer's controls, and returns the function that makes it show what the address says.
function startViewer(figure) {
  const { facets, exhibits } = data.parts[figure.dataset.part];
  const [caseKey, searchKey, ...filterKeys] = ["case", "search", ...facets].map((name) => keyOf(figure, name, ".viewer"));
  const filters = facets.map((_, index) => {
    const values = [...new Set(exhibits.flatMap((exhibit) => exhibit.facets[index]))].map(textOf).filter(Boolean).sort();
    const select = element("select", {}, new Option("all", ""), ...values.map((value) => new Option(value, value)));
    select.addEventListener("input", () => address.set({ [filterKeys[index]]: select.value, [caseKey]: "" }));
    return select;
  });
  const search = element("input", { type: "search", size: 14 });
  search.addEventListener("input", () => address.set({ [searchKey]: search.value, [caseKey]: "" }, { isStep: false }));
  const { list, buttons, select } = pager((title) => address.set({ [caseKey]: title }));
  const count = element("span");
  figure.querySelector(".filters").append(
    ...filters.map((filter, index) => element("label", {}, facets[index], filter)),
    element("label", {}, "search", search),
    element("label", {}, count, list),
    ...buttons,
  );
  let [matching, query, shown] = [[], null, null];

  function filter(words, values) {
    values.forEach((value, index) => {
      // Another model's filter may have a value that this one never has.
      if (![...filters[index].options].some((option) => option.value === value)) filters[index].add(new Option(value, value));
      filters[index].value = value;
    });
    if (search.value !== words) search.value = words;
    const holds = (text) => text.toLowerCase().includes(words.toLowerCase());
    matching = exhibits.filter(
      (exhibit) =>
        values.every((value, index) => !value || exhibit.facets[index].map(textOf).includes(value)) &&
        (holds(exhibit.title) || [...exhibit.exchanges.map(([[, , reply]]) => reply), ...exhibit.facts].map(textOf).some(holds)),
    );
    list.replaceChildren(...matching.map(({ title }) => new Option(title, title)));
    count.textContent = `${matching.length.toLocaleString("en")} found`;
  }

  return () => {
    const [words, ...values] = [searchKey, ...filterKeys].map((key) => address.get(key) ?? "");
    const wanted = JSON.stringify([words, values]);
    if (wanted !== query) filter(words, values);
    query = wanted;
    const place = Math.max(matching.findIndex(({ title }) => title === address.get(caseKey)), 0);
    select(place);
    if (matching[place] === shown) return;
    shown = matching[place];
    figure.querySelector(".exhibit-title").textContent = shown?.title ?? "";
    const panel = figure.querySelector(".exhibit");
    shown ? showExhibit(panel, shown) : panel.replaceChildren("Nothing matches these filters.");
  };
}

function showExhibit(panel, exhibit) {
  const marks = ["true", "chosen"].map((kind) => element("path", { class: kind }));
  const marksKey = element("span", { class: "marks-key" });
  const cards = exhibit.exchanges.map(exchangeCard);
  const facts = exhibit.facts.map((fact) => element("p", {}, textOf(fact)));
  const conversation = element("div", { class: "conversation" }, ...cards, ...facts);
  if (exhibit.picture) {
    const { source, size, panels } = data.pictures[exhibit.picture];
    const overlay = size && element("svg", { viewBox: `0 0 ${size.join(" ")}` }, ...marks);
    panel.replaceChildren(zoomable([element("img", { src: source, alt: "The ECG" }), overlay], panels, marksKey), conversation);
  } else if (exhibit.signal) {
    panel.replaceChildren(conversation, drawSignal(data.signals[exhibit.signal]));
  } else {
    const why = textOf(exhibit.whyNoEcg);
    panel.replaceChildren(...(why ? [element("p", { class: "no-ecg" }, why)] : []), conversation);
  }

  function mark(card) {
    const [[label] = [], paths] = exhibit.exchanges[cards.indexOf(card)] ?? [];
    for (const each of cards) each.classList.toggle("marked", each === card);
    marks.forEach((path, index) => path.setAttribute("d", card ? textOf(paths[index]) : ""));
    const keys = [element("span", { class: "key true" }, "right answer"), element("span", { class: "key chosen" }, "chosen")];
    marksKey.replaceChildren(...(card ? [`Marked: ${textOf(label)}`, ...keys] : []));
  }

  // The marks on the picture are always those of a question that is in view.
  function markOneInView() {
    const { scrollTop, clientHeight } = conversation;
    const inView = all(".markable", conversation).filter(
      (card) => card.offsetTop + card.offsetHeight > scrollTop + 40 && card.offsetTop < scrollTop + clientHeight - 60,
    );
    const first = (kind) => inView.find((card) => card.matches(kind));
    mark(first(".marked") ?? first(".wrong") ?? inView[0]);
  }

  for (const card of all(".markable", conversation)) {
    for (const event of ["click", "focus"]) card.addEventListener(event, () => mark(card));
  }
  conversation.addEventListener("scroll", markOneInView);
  conversation.scrollTop = (conversation.querySelector(".wrong")?.offsetTop ?? 0) - 20;
  markOneInView();
}

function exchangeCard([texts, paths, options, answer, choice, isRight]) {
  const [label, question, reply, reading] = texts.map(textOf);
  const outcome = isRight === null ? "" : isRight ? "right" : "wrong";
  const paragraph = (kind, text) => (text ? element("p", { class: kind }, text) : null);
  const option = (number) =>
    element(
      "li",
      { class: answer.includes(number) ? "is-answer" : "" },
      textOf(number),
      answer.includes(number) ? " ✓" : null,
      choice.includes(number) ? element("i", {}, " ← chosen") : null,
    );
  return element(
    "div",
    paths.some(textOf) ? { class: `exchange markable ${outcome}`, tabindex: 0 } : { class: `exchange ${outcome}` },
    element("header", {}, label, element("span", { class: "outcome" }, outcome)),
    paragraph("", question),
    options.length
      ? element("ul", {}, ...options.map(option))
      : paragraph("is-answer", answer.length && `Reference: ${answer.map(textOf).join(", ")}`),
    paragraph("reply", reply),
    paragraph("about", reading),
  );
}
