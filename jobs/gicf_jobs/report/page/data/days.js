// Days, which the address and the content write as 2025-04-19, and the table counts from 1970.

const DAY_MS = 86_400_000;

export const dayNumber = (day) => Date.parse(day) / DAY_MS;

export const dayText = (number) => new Date(number * DAY_MS).toISOString().split("T")[0];

export const dayAfter = (day) => dayText(dayNumber(day) + 1);

export function isDay(text) {
  return /^\d{4}-\d\d-\d\d$/.test(text) && !Number.isNaN(dayNumber(text)) && dayText(dayNumber(text)) === text;
}
