// Reads what packing.py compressed.

export function fromBase64(text) {
  if (Uint8Array.fromBase64) return Uint8Array.fromBase64(text); // Several times faster, in browsers that have it.
  const binary = atob(text);
  const bytes = new Uint8Array(binary.length);
  for (let place = 0; place < binary.length; place++) bytes[place] = binary.charCodeAt(place);
  return bytes;
}

/** Returns the bytes that were written as gzip in base64. */
export async function unpack(text) {
  const stream = new Blob([fromBase64(text)]).stream().pipeThrough(new DecompressionStream("gzip"));
  return new Uint8Array(await new Response(stream).arrayBuffer());
}

/** Returns the numbers that the bytes hold as unsigned LEB128. */
export function readNumbers(bytes) {
  const numbers = new Int32Array(bytes.length);
  let count = 0;
  for (let place = 0; place < bytes.length; count++) {
    let number = 0;
    let shift = 0;
    while (bytes[place] >= 128) {
      number |= (bytes[place++] - 128) << shift;
      shift += 7;
    }
    numbers[count] = number | (bytes[place++] << shift);
  }
  return numbers.subarray(0, count);
}

/** Returns where each of several runs begins, given their lengths, and last where they all end. */
export function startsOf(lengths) {
  const starts = new Int32Array(lengths.length + 1);
  for (let index = 0; index < lengths.length; index++) starts[index + 1] = starts[index] + lengths[index];
  return starts;
}
