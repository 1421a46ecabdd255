// Shares' intervals and star costs, as gicf_core/topics/statistics.py defines them. A browser test compares the two.

const Z = 1.959964; // For 95% intervals.
const FEWEST_COST_REVIEWS = 5;
const MOST_LEVERAGE = 0.99;
const ROUNDING = 1e-8;

/** Returns the share that `count` is of `total` with Wilson's interval, as [value, low, high]. */
export function estimateShare(count, total) {
  const middle = (count + (Z * Z) / 2) / (total + Z * Z);
  const margin = (Z / (total + Z * Z)) * Math.sqrt((count * (total - count)) / total + (Z * Z) / 4);
  return [count / total, Math.max(0, middle - margin), Math.min(1, middle + margin)];
}

/**
 * Returns each topic's cost in stars as [value, low, high], or null where it cannot be estimated.
 * The reviews have these `ratings`. Each complains of the `topics`, numbered from 0, from its start up to the next one's.
 */
export function starCosts({ ratings, starts, topics }, topicCount) {
  const size = topicCount + 1; // The last column is the constant, which every review has.
  const zeros = () => Array.from({ length: size }, () => new Float64Array(size));
  const columns = new Int32Array(size);

  /** Puts a review's columns at the start of `columns`, and returns how many they are. */
  function load(review) {
    const count = starts[review + 1] - starts[review];
    for (let place = 0; place < count; place++) columns[place] = topics[starts[review] + place];
    columns[count] = topicCount;
    return count + 1;
  }
  function addToPairs(matrix, count, amount) {
    for (let one = 0; one < count; one++) {
      const row = matrix[columns[one]];
      for (let other = 0; other < count; other++) row[columns[other]] += amount;
    }
  }

  const products = zeros();
  const withRating = new Float64Array(size);
  for (let review = 0; review < ratings.length; review++) {
    const count = load(review);
    addToPairs(products, count, 1);
    for (let one = 0; one < count; one++) withRating[columns[one]] += ratings[review];
  }
  const { inverse, isDistinct } = invert(products);
  const effects = Float64Array.from(inverse, (row) => dot(row, withRating));

  const scatter = zeros();
  for (let review = 0; review < ratings.length; review++) {
    const count = load(review);
    let leverage = 0;
    let residual = ratings[review];
    for (let one = 0; one < count; one++) {
      residual -= effects[columns[one]];
      for (let other = 0; other < count; other++) leverage += inverse[columns[one]][columns[other]];
    }
    addToPairs(scatter, count, (residual / (1 - Math.min(leverage, MOST_LEVERAGE))) ** 2);
  }

  return Array.from({ length: topicCount }, (_, topic) => {
    const smallerSide = Math.min(products[topic][topic], ratings.length - products[topic][topic]);
    if (!isDistinct[topic] || smallerSide < FEWEST_COST_REVIEWS) return null;
    const variance = dot(
      inverse[topic],
      Float64Array.from(scatter, (row) => dot(row, inverse[topic])),
    );
    const margin = studentQuantile(smallerSide - 1) * Math.sqrt(Math.max(variance, 0));
    return [-effects[topic], -effects[topic] - margin, -effects[topic] + margin];
  });
}

function dot(one, other) {
  let total = 0;
  for (let place = 0; place < one.length; place++) total += one[place] * other[place];
  return total;
}

/**
 * Inverts X'X by Gauss-Jordan elimination. A column that the others add up to is left out of the inverse, and neither
 * it nor those others is distinct: their effects cannot be told apart.
 */
function invert(products) {
  const inverse = products.map((row) => row.slice());
  const isDistinct = products.map(() => true);
  const dependent = [];
  inverse.forEach((pivotRow, pivot) => {
    const scale = pivotRow[pivot];
    if (scale <= ROUNDING * Math.max(1, products[pivot][pivot])) {
      dependent.push(pivot);
      return;
    }
    pivotRow[pivot] = 1;
    for (let column = 0; column < pivotRow.length; column++) pivotRow[column] /= scale;
    for (const row of inverse) {
      const factor = row[pivot];
      if (row === pivotRow || !factor) continue;
      row[pivot] = 0;
      for (let column = 0; column < row.length; column++) row[column] -= factor * pivotRow[column];
    }
  });
  for (const column of dependent) {
    inverse.forEach((row, other) => {
      if (other === column || Math.abs(row[column]) > ROUNDING) isDistinct[other] = false;
      row[column] = 0;
    });
    inverse[column].fill(0);
  }
  return { inverse, isDistinct };
}

/** Returns the 97.5th percentile of Student's t, by Fisher's series. From 4 degrees on it errs by under 0.001. */
function studentQuantile(degrees) {
  const terms = [Z, 2.372272, 2.8225, 2.555851, 1.589535];
  return terms.reduce((total, term, power) => total + term / degrees ** power, 0);
}
