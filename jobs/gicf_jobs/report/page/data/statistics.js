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
 * Each review has its `rating` and the `topics`, numbered from 0, that it complains of.
 */
export function starCosts(reviews, topicCount) {
  const size = topicCount + 1;
  const zeros = () => Array.from({ length: size }, () => new Float64Array(size));
  const rows = reviews.map(({ topics, rating }) => ({ columns: [...topics, topicCount], rating }));
  const products = zeros();
  const withRating = new Float64Array(size);
  for (const { columns, rating } of rows) {
    addToPairs(products, columns, 1);
    for (const column of columns) withRating[column] += rating;
  }
  const { inverse, isDistinct } = invert(products);
  const effects = inverse.map((row) => dot(row, withRating));

  const scatter = zeros();
  for (const { columns, rating } of rows) {
    let leverage = 0;
    let residual = rating;
    for (const column of columns) {
      residual -= effects[column];
      for (const other of columns) leverage += inverse[column][other];
    }
    addToPairs(scatter, columns, (residual / (1 - Math.min(leverage, MOST_LEVERAGE))) ** 2);
  }

  return Array.from({ length: topicCount }, (_, topic) => {
    const smallerSide = Math.min(products[topic][topic], rows.length - products[topic][topic]);
    if (!isDistinct[topic] || smallerSide < FEWEST_COST_REVIEWS) return null;
    const variance = dot(
      inverse[topic],
      scatter.map((row) => dot(row, inverse[topic])),
    );
    const margin = studentQuantile(smallerSide - 1) * Math.sqrt(Math.max(variance, 0));
    return [-effects[topic], -effects[topic] - margin, -effects[topic] + margin];
  });
}

function addToPairs(matrix, columns, amount) {
  for (const column of columns) {
    for (const other of columns) matrix[column][other] += amount;
  }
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
