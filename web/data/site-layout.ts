// Where sites stand on the map: by latitude and longitude, and on a circle where they give none.

export const MAP = { width: 480, height: 340 };

export interface Spot {
  readonly x: number;
  readonly y: number;
  readonly located: boolean;
}

export interface Position {
  readonly latitude: number;
  readonly longitude: number;
}

const CENTRE = { x: MAP.width / 2, y: MAP.height / 2 };
const RADIUS = 135;
const NEAREST = 34;
const MOST_NUDGES = 40;
const RADIANS = Math.PI / 180;

/** One position alone shows nothing, so then all stand on the circle. */
export function layOut(sites: readonly string[], positions: ReadonlyMap<string, Position>): Map<string, Spot> {
  const given = sites.flatMap((site) => {
    const position = positions.get(site);
    return position ? { site, ...position } : [];
  });
  const located = given.length > 1 ? given : [];
  const others = sites.filter((site) => located.length === 0 || !positions.has(site));
  const spots = new Map<string, Spot>();
  for (const [index, site] of others.entries()) {
    const angle = Math.PI * (1 + (2 * index) / others.length);
    // Around a map the circle is widened, to keep clear of it.
    const width = located.length > 0 ? 1.4 * RADIUS : RADIUS;
    spots.set(site, { x: CENTRE.x + width * Math.cos(angle), y: CENTRE.y + RADIUS * Math.sin(angle), located: false });
  }
  const project = projection(located, others.length > 0 ? 0.7 * RADIUS : RADIUS);
  for (const position of located) spots.set(position.site, apart(project(position), [...spots.values()]));
  return spots;
}

/** North is up, and a kilometre is as long in both directions at the middle latitude. */
function projection(positions: readonly Position[], reach: number): (position: Position) => Spot {
  const north = extent(positions.map(({ latitude }) => latitude));
  const east = extent(positions.map(({ longitude }) => longitude));
  const narrowing = Math.cos(north.middle * RADIANS);
  const scale = reach / (Math.max(north.half, (east.half * narrowing) / 1.3) || 1);
  return ({ latitude, longitude }) => ({
    x: CENTRE.x + (longitude - east.middle) * narrowing * scale,
    y: CENTRE.y - (latitude - north.middle) * scale,
    located: true,
  });
}

function extent(values: readonly number[]): { middle: number; half: number } {
  const [least, greatest] = [Math.min(...values), Math.max(...values)];
  return { middle: (least + greatest) / 2, half: (greatest - least) / 2 };
}

/** Two sites in one town must not hide each other. */
function apart(wanted: Spot, taken: readonly Spot[]): Spot {
  for (let nudge = 0; nudge < MOST_NUDGES; nudge++) {
    const distance = NEAREST * Math.sqrt(nudge);
    const [x, y] = [wanted.x + distance * Math.sin(nudge * 2.4), wanted.y + distance * Math.cos(nudge * 2.4)];
    const isInside = Math.abs(x - CENTRE.x) <= 1.4 * RADIUS && Math.abs(y - CENTRE.y) <= RADIUS + 1;
    if (isInside && taken.every((spot) => Math.hypot(spot.x - x, spot.y - y) >= NEAREST)) return { ...wanted, x, y };
  }
  return wanted;
}
