// The reviews' text, held as the numbers of its tokens (see packing.py), and the search by whole words.

import { readNumbers, startsOf } from "./unpacking.js";

// In these scripts, which put no spaces between words, each character is a token.
const UNSPACED = "\\u0e00-\\u0eff\\u1000-\\u109f\\u1780-\\u17ff\\u3040-\\u30ff\\u3400-\\u9fff\\uf900-\\ufaff";
const SPACED_LETTER = `(?:(?![${UNSPACED}])[\\p{L}\\p{N}])`;
const WORD = new RegExp(`${SPACED_LETTER}+|[\\p{L}\\p{N}\\p{M}]`, "gu");
const IS_SPACED_WORD = new RegExp(`^${SPACED_LETTER}`, "u");
const HAS_WORD = /[\p{L}\p{N}\p{M}]/u;
const TERM = /["“”]([^"“”]*)["“”]?|[^\s"“”]+/g;

/**
 * Returns the terms of a search, all of which a review must have. A term is a word, or several in quotation marks, and
 * may end in * to match any ending. Punctuation counts only in a term that has nothing else, such as an emoji.
 */
export function parseSearch(search) {
  const terms = [];
  for (const [whole, quoted] of search.matchAll(TERM)) {
    const text = (quoted ?? whole).trim();
    const words = text.match(WORD) ?? [...text.replace(/[\s\p{M}]/gu, "")];
    if (words.length) terms.push({ words, isPrefix: text.endsWith("*") && HAS_WORD.test(text) });
  }
  return terms;
}

/** Returns a pattern that finds the terms in a text, with one group round each find, or null if there are no terms. */
export function searchPattern(terms) {
  if (!terms.length) return null;
  const patterns = terms.map(({ words, isPrefix }) => {
    const escaped = words.map((word) => word.replace(/[.*+?^${}()|[\]\\]/g, "\\$&"));
    const before = IS_SPACED_WORD.test(words[0]) ? `(?<!${SPACED_LETTER})` : "";
    const after = IS_SPACED_WORD.test(words.at(-1)) ? `(?!${SPACED_LETTER})` : "";
    return before + escaped.join("[^\\p{L}\\p{N}\\p{M}]*") + (isPrefix ? `${SPACED_LETTER}*` : after);
  });
  return new RegExp(`(${patterns.join("|")})`, "iu");
}

export class Texts {
  constructor(vocabulary, lengths, bytes) {
    this.vocabulary = vocabulary;
    this.starts = startsOf(lengths);
    this.tokens = readNumbers(bytes);
  }

  /** Returns a review's clauses. */
  clauses(review) {
    let text = "";
    for (let place = this.starts[review]; place < this.starts[review + 1]; place++) {
      text += this.vocabulary[this.tokens[place]];
    }
    return text.split("\n");
  }

  /** Returns, for each review, 1 if it has all the terms and 0 if not. */
  matching(terms) {
    this.folded ??= this.vocabulary.map((token) => token.trim().toLowerCase());
    this.isWord ??= Uint8Array.from(this.vocabulary, (token) => HAS_WORD.test(token));
    const matches = new Uint8Array(this.starts.length - 1).fill(1);
    for (const { words, isPrefix } of terms) {
      const accepted = words.map((word, index) => this.#tokensLike(word, isPrefix && index === words.length - 1));
      for (let review = 0; review < matches.length; review++) {
        if (matches[review] && !this.#has(review, accepted)) matches[review] = 0;
      }
    }
    return matches;
  }

  /** Returns, for each token of the vocabulary, whether it is this word. */
  #tokensLike(word, isPrefix) {
    const wanted = word.toLowerCase();
    const accepted = new Uint8Array(this.folded.length);
    this.folded.forEach((token, number) => {
      if (isPrefix ? token.startsWith(wanted) : token === wanted) accepted[number] = 1;
    });
    return accepted;
  }

  /** Says whether the review has a token of each accepted set in turn, with only punctuation between them. */
  #has(review, accepted) {
    const { tokens, isWord } = this;
    const end = this.starts[review + 1];
    const first = accepted[0];
    for (let start = this.starts[review]; start < end; start++) {
      if (!first[tokens[start]]) continue;
      let found = 1;
      for (let place = start + 1; place < end && found < accepted.length; place++) {
        if (accepted[found][tokens[place]]) found++;
        else if (isWord[tokens[place]]) break;
      }
      if (found === accepted.length) return true;
    }
    return false;
  }
}
