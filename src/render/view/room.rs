//! Recognizing a room, and cutting away what hides its inside.

use std::ops::Range;

use super::statistics::{Vector, extremes, percentiles, percentiles_of, share};
use crate::render::splat::{ClipPlanes, HalfSpace};

/// The levels at which walls are looked for: above most furniture, and below what is cut off anyway.
const WALL_LEVELS: Range<f64> = 0.35..TOP_LEVEL;
const TOP_LEVEL: f64 = 0.85;
/// At those levels a wall holds at least this share of the points.
const WALL_SHARE: f64 = 0.0075;
/// A wall is this many times as dense as the room, and as the space before it.
const WALL_DENSITY: f64 = 2.0;
/// A scanned wall has curtains, niches and bends, and may take up to this share of the room's width.
const MAX_WALL_DEPTH: f64 = 0.12;
/// A room is open once this share of what stood high in its near half is gone.
const OPEN_SHARE: f64 = 0.55;

/// The upright box around some points, as if they were a room.
pub struct Room<'a> {
    points: &'a [Vector],
    up: Vector,
    floor: f64,
    ceiling: f64,
    walls: [Wall; 4],
}

/// A slice along one side of a room.
struct Wall {
    outward: Vector,
    /// How far along `outward` its inner face lies.
    face: f64,
    /// Whether it holds far more points than the space before it, as no edge of a landscape does.
    is_solid: bool,
}

impl Wall {
    /// The side of a room of `width` whose back lies at `back` along `outward`: as many slices of `thickness` as are
    /// dense in the points of `high`, which are `share_each` of all.
    fn find(high: &[Vector], share_each: f64, outward: Vector, [back, width, thickness]: [f64; 3]) -> Self {
        let mut slices = vec![0.0; ((width / thickness) as usize).max(2)];
        for point in high {
            let index = ((back - point.dot(&outward)) / thickness) as usize;
            slices.get_mut(index).into_iter().for_each(|slice| *slice += share_each);
        }
        let [usual] = percentiles(&mut slices.clone(), [0.5]);
        let within = |count: usize| slices.iter().take(count).sum::<f64>();
        let excess = |count: usize| within(count) - count as f64 * (WALL_DENSITY * usual).max(WALL_SHARE / 2.0);
        let deepest = ((MAX_WALL_DEPTH * width / thickness) as usize).max(1);
        let count = (1..=deepest).max_by(|&a, &b| excess(a).total_cmp(&excess(b))).unwrap_or(1);
        let (own, before) = (within(count), within(2 * count) - within(count));
        let is_solid = own > WALL_SHARE && own > WALL_DENSITY * before && excess(count) > 0.0;
        Self { outward, face: back - count as f64 * thickness, is_solid }
    }
}

impl<'a> Room<'a> {
    /// `frame` holds two level directions and then up.
    pub fn around(points: &'a [Vector], frame: [Vector; 3]) -> Self {
        let up = frame[2];
        let [floor, ceiling] = percentiles_of(points, |point| point.dot(&up), [0.005, 0.995]);
        let along = wall_direction(points, frame);
        let is_high = |point: &&Vector| WALL_LEVELS.contains(&((point.dot(&up) - floor) / (ceiling - floor)));
        let (upper, share_each) = (Vec::from_iter(points.iter().filter(is_high).copied()), 1.0 / points.len() as f64);
        let [[west, east], [south, north]] = [along, up.cross(&along)].map(|direction| {
            let [low, high] = percentiles_of(points, |point| point.dot(&direction), [0.005, 0.995]);
            let thickness = (0.015 * (high - low)).max(0.04 * (ceiling - floor));
            [(-direction, -low), (direction, high)]
                .map(|(outward, back)| Wall::find(&upper, share_each, outward, [back, high - low, thickness]))
        });
        Self { points, up, floor, ceiling, walls: [west, east, south, north] }
    }

    /// Whether there is a floor, and a ceiling or walls as high as a person, or else a closed box with something inside.
    pub fn is_plausible(&self) -> bool {
        if self.points.len() < 300 || self.ceiling <= self.floor {
            return false;
        }
        let level = |point: &Vector| self.level(point);
        let has_floor = share(self.points, |point| level(point) < 0.06) > 0.08;
        let has_ceiling = share(self.points, |point| level(point) > 0.92) > 0.1 && {
            // Unlike a plateau, a ceiling is over the floor.
            let (low, high) = (self.footprint(-1.0..0.06), self.footprint(0.92..2.0));
            2 * (low & high).count_ones() > low.count_ones()
        };
        let walls = self.walls.iter().filter(|wall| wall.is_solid).count();
        let within_walls = |point: &Vector| self.walls.iter().all(|wall| point.dot(&wall.outward) < wall.face);
        let furnished = share(self.points, |point| (0.1..0.8).contains(&level(point)) && within_walls(point)) > 0.03;
        let is_closed = has_ceiling && walls == 4;
        has_floor && ((self.ceiling - self.floor > 1.9 && (has_ceiling || walls >= 3)) || (is_closed && furnished))
    }

    /// Removes the top, and the walls that face a camera in the direction `toward_camera`. Also says what came of it.
    pub fn cut(&self, toward_camera: Vector) -> (ClipPlanes, &'static str) {
        if self.ceiling <= self.floor {
            return (ClipPlanes::NONE, "");
        }
        let beyond = |outward: Vector, limit: f64| HalfSpace { outward: outward.cast().into(), limit: limit as f32 };
        let top = beyond(self.up, self.floor + TOP_LEVEL * (self.ceiling - self.floor));
        let mut near = self.walls.iter().filter(|wall| wall.outward.dot(&toward_camera) > 0.1 && wall.is_solid);
        let mut wall = || near.next().map_or(HalfSpace::EMPTY, |wall| beyond(wall.outward, wall.face));
        let planes = ClipPlanes([top, wall(), wall()]);

        let middle: Vector = self.walls.iter().map(|wall| wall.outward * wall.face / 2.0).sum();
        let level_toward = toward_camera - self.up * toward_camera.dot(&self.up);
        let hides =
            |point: &&Vector| WALL_LEVELS.contains(&self.level(point)) && (*point - middle).dot(&level_toward) > 0.0;
        let in_the_way: Vec<Vector> = self.points.iter().filter(hides).copied().collect();
        let is_open = share(&in_the_way, |point| planes.removes(point.cast().into())) > OPEN_SHARE;
        let words = match planes.0[1] {
            _ if is_open => ", cut open",
            HalfSpace::EMPTY => ", top cut off",
            _ => ", partly cut away",
        };
        (planes, words)
    }

    /// 0 at the floor and 1 at the ceiling.
    fn level(&self, point: &Vector) -> f64 {
        (point.dot(&self.up) - self.floor) / (self.ceiling - self.floor)
    }

    /// Which cells of an 8 by 8 plan hold a point at one of `levels`, as bits.
    fn footprint(&self, levels: Range<f64>) -> u64 {
        let [west, east, south, north] = &self.walls;
        let step = |point: &Vector, from: &Wall, to: &Wall| {
            ((8.0 * (point.dot(&to.outward) + from.face) / (from.face + to.face)) as u32).min(7)
        };
        let chosen = self.points.iter().filter(|point| levels.contains(&self.level(point)));
        chosen.fold(0, |cells, point| cells | 1 << (8 * step(point, west, east) + step(point, south, north)))
    }
}

/// The level direction that gives the smallest rectangle around the points, to a quarter of a degree.
fn wall_direction(points: &[Vector], [x, y, _]: [Vector; 3]) -> Vector {
    let plan: Vec<[f64; 2]> = points.iter().step_by(4).map(|point| [point.dot(&x), point.dot(&y)]).collect();
    let area = |degrees: f64| {
        let (sin, cos) = libm::sincos(degrees.to_radians());
        let [west, east] = extremes(plan.iter().map(|[x, y]| x * cos + y * sin));
        let [south, north] = extremes(plan.iter().map(|[x, y]| y * cos - x * sin));
        (east - west) * (north - south)
    };
    let mut best = 0.0;
    for (step, steps) in [(9.0, 5), (1.5, 3), (0.25, 3)] {
        let tries = (-steps..=steps).map(|index| best + step * f64::from(index)).map(|angle| (area(angle), angle));
        best = tries.min_by(|a, b| a.0.total_cmp(&b.0)).map_or(best, |(_, angle)| angle);
    }
    let (sin, cos) = libm::sincos(best.to_radians());
    x * cos + y * sin
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::random::Random;

    /// A floor of 6 by 6 and walls 2.6 high, which `depth` sets back from each side: west, east, south and north.
    fn room(depth: impl Fn(usize, f64) -> f64) -> Vec<Vector> {
        let mut random = Random(1);
        let point = |index: usize| {
            let (along, other, side) = (6.0 * random.unit() - 3.0, random.unit(), index % 6);
            let out = (3.0 - depth(side, along)) * if side % 2 == 0 { -1.0 } else { 1.0 };
            match side {
                0 | 1 => Vector::new(out, along, 2.6 * other),
                2 | 3 => Vector::new(along, out, 2.6 * other),
                _ => Vector::new(along, 6.0 * other - 3.0, 0.0),
            }
        };
        (0..2048).map(point).collect()
    }

    /// What the caption says from the south, and the share of the south wall that stands.
    fn from_the_south(points: &[Vector]) -> (&'static str, f64) {
        let room = Room::around(points, [Vector::x(), Vector::y(), Vector::z()]);
        assert!(room.is_plausible());
        let (planes, words) = room.cut(Vector::new(0.0, -0.85, 0.53));
        let wall: Vec<Vector> = points.iter().skip(2).step_by(6).filter(|point| point.z < 2.0).copied().collect();
        (words, share(&wall, |point| !planes.removes(point.cast().into())))
    }

    #[test]
    fn uneven_walls_are_cut_away_whole() {
        let (words, standing) = from_the_south(&room(|_, along| 0.2 + 0.2 * (5.0 * along).sin()));
        assert!(words == ", cut open" && standing < 0.05, "{words}: {standing}");
    }

    #[test]
    fn a_room_whose_near_wall_stands_is_not_called_open() {
        let (words, standing) = from_the_south(&room(|side, along| if side == 2 { (along + 3.0) / 2.5 } else { 0.0 }));
        assert!(words != ", cut open" && standing > 0.6, "{words}: {standing}");
    }
}
