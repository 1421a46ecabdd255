// Writes the page's corrections into the text of topics.yaml, whose comments and other entries stay as they are.

const { isMap, isScalar, isSeq, parseDocument } = globalThis.libraries.yaml;

// YAML allows these only as escapes. The library puts quotes round them, but does not escape them.
const UNPRINTABLE = /[\x7f-\x9f\ufffe\uffff]/g;

/**
 * Returns the corrected file. The corrections are those of work.js, and each move also has its clause's `text`.
 * `weightsFile` is the name under which what labels taught is saved beside it, if they taught anything.
 */
export function correctedTopicsFile(editing, corrections, weightsFile) {
  const unmarked = editing.text.startsWith(editing.mark) ? editing.text.replace(/^.*\r?\n/, "") : editing.text;
  const file = new TopicsFile(unmarked);
  for (const correction of corrections) file[correction.type](correction);
  if (weightsFile) file.document.set("learned", weightsFile);
  const text = file.document.toString({ lineWidth: 0, indentSeq: false, doubleQuotedAsJSON: true });
  const escaped = text.replace(UNPRINTABLE, (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, "0")}`);
  return `${editing.mark}${editing.file_identity}\n${escaped}`;
}

/** A parsed file, with a method for each type of correction. One about a topic that the file lacks does nothing. */
class TopicsFile {
  constructor(text) {
    this.document = parseDocument(text, { schema: "failsafe" }); // As in gicf, every value is text.
    this.topics = this.document.get("topics");
  }

  rename({ topic: key, name }) {
    const topic = this.#find(key);
    if (!topic) return;
    const old = topic.get("name", true);
    // A new name must move no clause. See `wording` in gicf_core/topics/catalogue.py.
    const isDefinedByName = !(topic.get("defining_name") || (topic.get("id") && this.#has(topic, "examples")));
    if (!topic.get("id")) topic.set("id", this.#text(key)); // Its old name was its key, which must stay.
    if (isDefinedByName) topic.set("defining_name", this.#text(old.value));
    topic.set("name", Object.assign(this.#text(name), { comment: old?.comment }));
  }

  merge({ topic: key, target: targetKey }) {
    const topic = this.#find(key);
    const target = this.#find(targetKey);
    if (!topic || !target) return;
    this.delete({ topic: key });
    this.#list(target, "merged").add(topic);
  }

  delete({ topic: key }) {
    const topic = this.#find(key);
    this.topics.items = this.topics.items.filter((each) => each !== topic);
  }

  move({ topic: key, target: targetKey, text }) {
    const topic = this.#find(key);
    const target = this.#find(targetKey);
    if (topic) {
      this.#remove(topic, ["examples", "always"], text);
      for (const part of this.#parts(topic)) this.#list(part, "counter_examples").add(this.#text(text));
    }
    if (target) {
      this.#remove(target, ["examples", "always", "counter_examples"], text);
      this.#list(target, "always").add(this.#text(text));
      // A first example would stop the name from defining the topic, and would keep gicf from finding it others.
      if (target.get("examples")) this.#list(target, "examples").add(this.#text(text));
    }
  }

  /** Returns the topic that has this key. One that is written as a bare name becomes a mapping. */
  #find(key) {
    const keyOf = (item) => (isMap(item) ? item.get("id") || item.get("name") : item?.value);
    const place = key ? this.topics.items.findIndex((item) => keyOf(item) === key) : -1;
    const item = this.topics.items[place];
    if (isScalar(item)) {
      this.topics.items[place] = this.document.createNode({ name: item });
      this.topics.items[place].commentBefore = item.commentBefore;
      item.commentBefore = null;
    }
    return this.topics.items[place];
  }

  /** Returns one of a topic's lists, which may have been absent, blank or a single text. */
  #list(topic, name) {
    const written = topic.get(name, true);
    if (!isSeq(written)) {
      topic.delete(name);
      topic.set(name, this.document.createNode(written?.value ? [written] : []));
    }
    return topic.get(name);
  }

  /** Takes a text out of these lists of a topic, and of the topics that were merged into it. */
  #remove(topic, names, text) {
    for (const part of this.#parts(topic)) {
      for (const name of names.filter((each) => part.get(each))) {
        const list = this.#list(part, name);
        list.items = list.items.filter((item) => item.value !== text);
      }
    }
  }

  /** Returns a topic, and each one that was merged into it. */
  #parts(topic) {
    return [topic, ...(topic.get("merged")?.items ?? []).flatMap((part) => this.#parts(part))];
  }

  /** Says whether one of a topic's lists holds any text. */
  #has(topic, name) {
    const written = topic.get(name);
    return isSeq(written) ? written.items.some((item) => item.value) : Boolean(written);
  }

  #text(value) {
    return Object.assign(this.document.createNode(value), { type: "QUOTE_DOUBLE" });
  }
}
