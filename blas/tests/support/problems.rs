//! A random call of each routine of levels 2 and 3, with the reference's result.

use super::Random;
use super::call::{Argument, Call, INTERFACES, Interface, REFUSED};
use super::layout::{Buffer, Layout, Storage};
use super::reference::{Dense, Element, Number, ONE, Type, ZERO};

pub const LEVEL_2: [&str; 17] = [
    "gemv", "gbmv", "hemv", "hbmv", "hpmv", "trmv", "tbmv", "tpmv", "trsv", "tbsv", "tpsv", "geru",
    "gerc", "her", "hpr", "her2", "hpr2",
];

pub const LEVEL_3: [&str; 10] = [
    "gemm", "gemmtr", "symm", "hemm", "syrk", "herk", "syr2k", "her2k", "trmm", "trsm",
];

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Data {
    Uniform,
    /// With a few Infs and NaNs, which no padded zero may spread.
    Exceptional,
    /// Products underflow, so that sums are subnormal or zeros of either sign.
    Tiny,
    /// Mostly zeros, of either sign.
    Sparse,
}

pub const ALL_DATA: [Data; 4] = [Data::Uniform, Data::Exceptional, Data::Tiny, Data::Sparse];

pub enum Item {
    Plain(Argument),
    /// Its storage, and its elements before the call and, if they change, after.
    Array(Storage, Dense, Option<Dense>),
}

pub struct Problem {
    pub ty: Type,
    pub name: String,
    pub has_layout: bool,
    pub items: Vec<Item>,
}

/// Makes a problem, one argument after another.
pub struct Maker<'a> {
    pub random: &'a mut Random,
    pub ty: Type,
    pub data: Data,
    /// Whether α may be zero.
    pub may_be_idle: bool,
    pub items: Vec<Item>,
}

impl<'a> Maker<'a> {
    pub fn new(random: &'a mut Random, ty: Type, data: Data) -> Self {
        Self {
            random,
            ty,
            data,
            may_be_idle: false,
            items: Vec::new(),
        }
    }

    fn choice(&mut self, first: usize, letters: &'static [u8], allowed: &[u8]) -> u8 {
        let letter = self.random.pick(allowed);
        self.items
            .push(Item::Plain(Argument::Choice(first, letters, letter)));
        letter
    }

    fn trans(&mut self, allowed: &[u8]) -> u8 {
        self.choice(111, b"NTC", allowed)
    }

    fn is_lower(&mut self) -> bool {
        self.choice(121, b"UL", b"UL") == b'L'
    }

    fn is_unit(&mut self) -> bool {
        self.choice(131, b"NU", b"NU") == b'U'
    }

    fn is_left(&mut self) -> bool {
        self.choice(141, b"LR", b"LR") == b'L'
    }

    pub fn ints(&mut self, values: &[usize]) {
        self.items.extend(
            values
                .iter()
                .map(|&n| Item::Plain(Argument::Int(n as isize))),
        );
    }

    pub fn scalar(&mut self, ty: Type, may_be_zero: bool) -> Number {
        let any = [(); 2].map(|()| ty.round(2.0 * self.random.uniform()));
        let zero = if may_be_zero { ZERO } else { any };
        let mut value = self
            .random
            .pick(&[zero, ONE, [-1.0, 0.0], [any[0], 0.0], any, any]);
        value[1] *= f64::from(u8::from(ty.is_complex()));
        self.items.push(Item::Plain(Argument::Scalar(ty, value)));
        value
    }

    fn alpha(&mut self) -> Number {
        self.scalar(self.ty, self.may_be_idle)
    }

    fn beta(&mut self) -> Number {
        self.scalar(self.ty, true)
    }

    /// One of about so many words of an array.
    fn word(&mut self, count: usize) -> f64 {
        let (x, is_single) = (self.random.uniform(), self.ty.is_single());
        self.ty.round(match self.data {
            Data::Exceptional if self.random.below(count + 2) == 0 => {
                return self.random.pick(&[
                    f64::INFINITY,
                    f64::NEG_INFINITY,
                    f64::from_bits(0xfffc << 48),
                ]);
            }
            Data::Tiny => {
                x * 2f64.powi(if is_single { -73 } else { -535 } - self.random.below(12) as i32)
            }
            Data::Sparse if self.random.below(4) > 0 => 0f64.copysign(x),
            _ => x,
        })
    }

    /// A matrix with so many diagonals below and above.
    fn band(&mut self, [rows, columns]: [usize; 2], [below, above]: [usize; 2]) -> Dense {
        let count = rows * columns.min(below + above + 1);
        Dense::new(rows, columns, |i, j| {
            match i <= j + below && j <= i + above {
                true => Element::Is([
                    self.word(count),
                    if self.ty.is_complex() {
                        self.word(count)
                    } else {
                        0.0
                    },
                ]),
                false => Element::Absent,
            }
        })
    }

    fn array(&mut self, storage: Storage, matrix: Dense) -> Dense {
        self.items.push(Item::Array(storage, matrix.clone(), None));
        matrix
    }

    pub fn whole(&mut self, storage: Storage, shape: [usize; 2]) -> Dense {
        let matrix = self.band(shape, shape);
        self.array(storage, matrix)
    }

    pub fn vector(&mut self, n: usize) -> Dense {
        self.whole(Storage::Vector, [n, 1])
    }

    /// It returns the matrix after `trans`, which has this shape.
    fn general(&mut self, trans: u8, [m, n]: [usize; 2]) -> Dense {
        self.whole(Storage::Full, if trans == b'N' { [m, n] } else { [n, m] })
            .op(trans)
    }

    /// One side of a square matrix. The second letter of a routine's name gives its storage.
    fn side(&mut self, routine: &str, is_lower: bool, n: usize, k: usize) -> (Storage, Dense) {
        let diagonals = |k| if is_lower { [k, 0] } else { [0, k] };
        match &routine[1..2] {
            "b" => (
                Storage::Banded(diagonals(k)[0], diagonals(k)[1]),
                self.band([n, n], diagonals(k)),
            ),
            "p" => (Storage::Packed(is_lower), self.band([n, n], diagonals(n))),
            _ => (Storage::Full, self.band([n, n], diagonals(n))),
        }
    }

    fn symmetric(&mut self, routine: &str, is_lower: bool, n: usize, k: usize) -> Dense {
        let (storage, side) = self.side(routine, is_lower, n, k);
        self.array(storage, side)
    }

    /// Its diagonal is large enough that a solution stays finite.
    fn triangle(
        &mut self,
        routine: &str,
        [is_lower, is_unit]: [bool; 2],
        n: usize,
        k: usize,
    ) -> Dense {
        let ((storage, side), ty) = (self.side(routine, is_lower, n, k), self.ty);
        let triangle = Dense::new(n, n, |i, j| match side.at(i, j) {
            _ if i == j && is_unit => Element::Unit,
            Element::Is([re, im]) if i == j => Element::Is([ty.round(re + 1f64.copysign(re)), im]),
            Element::Is(x) => Element::Is(x.map(|x| {
                if x.is_nan() {
                    x
                } else {
                    ty.round(x * 2.0 / n as f64)
                }
            })),
            absent => absent,
        });
        self.array(storage, triangle)
    }

    /// Gives the result of the last array that has none yet.
    pub fn expect(&mut self, result: Dense) {
        let mut outputs = self.items.iter_mut().rev();
        let Some(Item::Array(_, _, after)) =
            outputs.find(|item| matches!(item, Item::Array(_, _, None)))
        else {
            panic!("there is no array");
        };
        *after = Some(result);
    }

    pub fn named(self, name: String, has_layout: bool) -> Problem {
        Problem {
            ty: self.ty,
            name,
            has_layout,
            items: self.items,
        }
    }

    /// A routine with fewer dimensions takes n before m. In a banded one, k is the number of diagonals.
    pub fn problem(mut self, routine: &str, dimensions: [usize; 3]) -> Problem {
        let result = match LEVEL_2.contains(&routine) {
            true => self.level_2(routine, dimensions),
            false => self.level_3(routine, dimensions),
        };
        self.expect(result);
        let name = match (
            self.ty.is_complex(),
            routine.strip_prefix("he"),
            routine.strip_prefix('h'),
        ) {
            (false, Some(rest), _) => format!("sy{rest}"),
            (false, _, Some(rest)) => format!("s{rest}"),
            (false, ..) if routine.starts_with("ger") => "ger".into(),
            _ => routine.into(),
        };
        let name = format!("{}{name}", self.ty.0);
        self.named(name, true)
    }

    fn level_2(&mut self, routine: &str, [m, n, k]: [usize; 3]) -> Dense {
        let (ty, is_banded) = (self.ty, &routine[1..2] == "b");
        let order = &[n, k][..1 + usize::from(is_banded)];
        match routine {
            "gemv" | "gbmv" => {
                let (trans, other) = (self.trans(b"NTC"), self.random.below(k + 3));
                let [below, above] = self.random.pick(&[[k, other], [other, k]]);
                self.ints(&[m, n, below, above][..if is_banded { 4 } else { 2 }]);
                let (alpha, a) = (
                    self.alpha(),
                    self.band([m, n], if is_banded { [below, above] } else { [m, n] }),
                );
                let a = self
                    .array(
                        if is_banded {
                            Storage::Banded(below, above)
                        } else {
                            Storage::Full
                        },
                        a,
                    )
                    .op(trans);
                let (x, beta, y) = (self.vector(a.columns), self.beta(), self.vector(a.rows));
                if a.columns == 0 {
                    y
                } else {
                    ty.product(alpha, &a, &x, beta, &y)
                }
            }
            "hemv" | "hbmv" | "hpmv" => {
                let is_lower = self.is_lower();
                self.ints(order);
                let (alpha, a) = (
                    self.alpha(),
                    self.symmetric(routine, is_lower, n, k).mirrored(true),
                );
                let (x, beta, y) = (self.vector(n), self.beta(), self.vector(n));
                ty.product(alpha, &a, &x, beta, &y)
            }
            "geru" | "gerc" => {
                self.ints(&[m, n]);
                let (alpha, x, y, a) = (
                    self.alpha(),
                    self.vector(m),
                    self.vector(n),
                    self.general(b'N', [m, n]),
                );
                ty.product(
                    alpha,
                    &x,
                    &y.op(if routine == "gerc" { b'C' } else { b'T' }),
                    ONE,
                    &a,
                )
            }
            "her" | "hpr" | "her2" | "hpr2" => {
                let (is_lower, is_rank_2) = (self.is_lower(), routine.ends_with('2'));
                self.ints(&[n]);
                let alpha = self.scalar(if is_rank_2 { ty } else { ty.real() }, self.may_be_idle);
                let x = self.vector(n);
                let (y, factor) = match is_rank_2 {
                    true => (self.vector(n), alpha),
                    false => (
                        x.map(|x| ty.scaled(alpha, x)),
                        if alpha == ZERO { ZERO } else { ONE },
                    ),
                };
                let mut a = ty.product(
                    factor,
                    &x,
                    &y.op(b'C'),
                    ONE,
                    &self.symmetric(routine, is_lower, n, 0),
                );
                if is_rank_2 {
                    a = ty.product([alpha[0], -alpha[1]], &y, &x.op(b'C'), ONE, &a);
                }
                if alpha == ZERO {
                    a
                } else {
                    a.with_real_diagonal()
                }
            }
            _ => {
                let (is_lower, trans, is_unit) =
                    (self.is_lower(), self.trans(b"NTC"), self.is_unit());
                self.ints(order);
                let (a, x) = (
                    self.triangle(routine, [is_lower, is_unit], n, k).op(trans),
                    self.vector(n),
                );
                match routine.ends_with("sv") {
                    true => ty.solve(ONE, &a, is_lower == (trans == b'N'), &x),
                    false => ty.product(ONE, &a, &x, ZERO, &x),
                }
            }
        }
    }

    fn level_3(&mut self, routine: &str, [m, n, k]: [usize; 3]) -> Dense {
        let (ty, is_hermitian) = (self.ty, routine.starts_with('h'));
        match routine {
            "gemm" | "gemmtr" => {
                let is_lower = (routine == "gemmtr").then(|| self.is_lower());
                let (transa, transb, m) = (
                    self.trans(b"NTC"),
                    self.trans(b"NTC"),
                    is_lower.map_or(m, |_| n),
                );
                self.ints(&[m, n, k][usize::from(is_lower.is_some())..]);
                let (alpha, a, b, beta) = (
                    self.alpha(),
                    self.general(transa, [m, k]),
                    self.general(transb, [k, n]),
                    self.beta(),
                );
                let c = match is_lower {
                    Some(is_lower) => self.symmetric(routine, is_lower, n, 0),
                    None => self.general(b'N', [m, n]),
                };
                ty.product(alpha, &a, &b, beta, &c)
            }
            "symm" | "hemm" => {
                let (is_left, is_lower) = (self.is_left(), self.is_lower());
                let [m, n, order] = if is_left { [n, m, n] } else { [m, n, n] };
                self.ints(&[m, n]);
                let (alpha, a) = (
                    self.alpha(),
                    self.symmetric(routine, is_lower, order, 0)
                        .mirrored(is_hermitian),
                );
                let (b, beta, c) = (
                    self.general(b'N', [m, n]),
                    self.beta(),
                    self.general(b'N', [m, n]),
                );
                if is_left {
                    ty.product(alpha, &a, &b, beta, &c)
                } else {
                    ty.product(alpha, &b, &a, beta, &c)
                }
            }
            "trmm" | "trsm" => {
                let (is_left, is_lower, trans, is_unit) = (
                    self.is_left(),
                    self.is_lower(),
                    self.trans(b"NTC"),
                    self.is_unit(),
                );
                let [m, n, order] = if is_left { [n, m, n] } else { [m, n, n] };
                self.ints(&[m, n]);
                let (alpha, a) = (
                    self.alpha(),
                    self.triangle(routine, [is_lower, is_unit], order, 0)
                        .op(trans),
                );
                let (b, is_lower) = (self.general(b'N', [m, n]), is_lower == (trans == b'N'));
                match (routine, is_left) {
                    ("trmm", true) => ty.product(alpha, &a, &b, ZERO, &b),
                    ("trmm", false) => ty.product(alpha, &b, &a, ZERO, &b),
                    (_, true) => ty.solve(alpha, &a, is_lower, &b),
                    (_, false) => ty
                        .solve(alpha, &a.op(b'T'), !is_lower, &b.op(b'T'))
                        .op(b'T'),
                }
            }
            _ => {
                let (mirror, is_rank_2) = (
                    if is_hermitian { b'C' } else { b'T' },
                    routine.contains('2'),
                );
                let (is_lower, trans) = (self.is_lower(), self.trans(&[b'N', mirror]));
                self.ints(&[n, k]);
                let alpha = self.scalar(
                    if is_hermitian && !is_rank_2 {
                        ty.real()
                    } else {
                        ty
                    },
                    self.may_be_idle,
                );
                let a = self.general(trans, [n, k]);
                let b = if is_rank_2 {
                    self.general(trans, [n, k])
                } else {
                    a.clone()
                };
                let beta = self.scalar(if is_hermitian { ty.real() } else { ty }, true);
                let mut c = ty.product(
                    alpha,
                    &a,
                    &b.op(mirror),
                    beta,
                    &self.symmetric(routine, is_lower, n, 0),
                );
                if is_rank_2 {
                    let alpha = [alpha[0], if is_hermitian { -alpha[1] } else { alpha[1] }];
                    c = ty.product(alpha, &b, &a.op(mirror), ONE, &c);
                }
                let is_idle = (alpha == ZERO || k == 0) && beta == ONE;
                if is_hermitian && !is_idle {
                    c.with_real_diagonal()
                } else {
                    c
                }
            }
        }
    }
}

/// A problem's arguments in memory.
pub struct Placed {
    pub arguments: Vec<Argument>,
    pub buffers: Vec<(Buffer, Layout)>,
}

impl Problem {
    pub fn place(&self, random: &mut Random, interface: Interface) -> Placed {
        let (mut arguments, mut buffers) = (Vec::new(), Vec::new());
        for item in &self.items {
            match item {
                Item::Plain(argument) => arguments.push(*argument),
                Item::Array(storage, before, _) => {
                    let layout =
                        Layout::new(random, *storage, interface == Interface::RowMajor, before);
                    let buffer = Buffer::new(random, self.ty, &layout.words(self.ty, before));
                    arguments.push(Argument::Array(buffer.start));
                    if !matches!(storage, Storage::Packed(_)) {
                        arguments.push(Argument::Int(layout.step));
                    }
                    buffers.push((buffer, layout));
                }
            }
        }
        Placed { arguments, buffers }
    }

    /// Runs it in a random interface and layout, inside `around`, and compares every word of every array.
    pub fn check_inside(&self, random: &mut Random, context: &str, around: impl FnOnce(&dyn Fn())) {
        let (interface, is_wide) = (random.pick(&INTERFACES), random.below(2) == 0);
        let Placed { arguments, buffers } = self.place(random, interface);
        let call = Call::new(&self.name, interface, is_wide, self.has_layout, &arguments);
        // SAFETY: the arguments are the routine's.
        around(&|| unsafe { call.run() });
        assert_eq!(REFUSED.take(), []);
        let arrays = self.items.iter().filter_map(|item| match item {
            Item::Array(_, before, after) => Some(after.as_ref().unwrap_or(before)),
            Item::Plain(_) => None,
        });
        for (array, (expected, (buffer, layout))) in arrays.zip(&buffers).enumerate() {
            let (found, expected) = (buffer.words(), layout.words(self.ty, expected));
            if let Some(i) = (0..found.len()).find(|&i| found[i] != expected[i]) {
                panic!(
                    "word {i} of array {array} is {:x}, not {:x}: {} {interface:?} {context} {arguments:?}",
                    found[i], expected[i], self.name,
                );
            }
        }
    }

    pub fn check(&self, random: &mut Random, context: &str) {
        self.check_inside(random, context, |call| call());
    }
}

/// The sizes around each multiple of a vector, a tile or a group, up to the largest.
pub fn short(random: &mut Random) -> usize {
    let edge = random.pick(&[2, 4, 6, 8, 12, 16, 24, 32, 48, 64]);
    let any = random.below(52);
    random.pick(&[edge - 1, edge, edge + 1, any, any % 4])
}

/// Those around a block, a solve's run, or two blocks.
pub fn long(random: &mut Random) -> usize {
    random.pick(&[96, 128, 256, 256, 256, 512]) + random.pick(&[0, 1, 2, 2, 14, 45]) - 1
}

/// Short dimensions, or one long one among them.
pub fn dimensions(random: &mut Random) -> [usize; 3] {
    let mut dimensions = [(); 3].map(|()| short(random));
    if random.below(4) == 0 {
        dimensions = dimensions.map(|n| n.min(27));
        dimensions[random.below(3)] = long(random);
    }
    dimensions
}
