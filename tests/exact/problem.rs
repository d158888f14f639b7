//! Seeded reductions of every kind, their right answers, and the ways to run them.

use reproblas::__overrides::{Method, Split};
use reproblas::exact::__engine::{Format, Request, Statistic};

use crate::data::{Array, Laid, broadcast};
use crate::support::rational::{self, Dyadic, FORMATS, Formula, Term, decode, limits};
use crate::support::{Random, each_level, forced};

/// Runs `test` at each level, on this thread alone and then, given true, on a pool of some size
/// that shares work however small.
pub fn each_way(random: &mut Random, mut test: impl FnMut(&mut Random, bool) + Send) {
    each_level(|_| {
        test(random, false);
        #[cfg(feature = "rayon")]
        {
            use std::sync::LazyLock;
            static POOLS: LazyLock<[rayon::ThreadPool; 3]> = LazyLock::new(|| {
                [2, 3, 7].map(|n| {
                    rayon::ThreadPoolBuilder::new()
                        .num_threads(n)
                        .build()
                        .unwrap()
                })
            });
            let level = reproblas::__overrides::Overrides::current();
            POOLS[random.below(3)].install(|| {
                level.run(|| forced(Split::Terms, Method::Auto, || test(random, true)))
            });
        }
    });
}

/// The operands and options of a reduction.
#[derive(Clone, Debug)]
pub struct Problem {
    pub statistic: Statistic,
    /// That of the results.
    pub format: Format,
    pub shape: Vec<usize>,
    pub axes: Vec<usize>,
    pub x: Array,
    pub y: Option<Array>,
    /// Its shape and its flags.
    pub mask: Option<(Vec<usize>, Vec<u8>)>,
    pub skip_nan: bool,
}

/// A shape that broadcasts to this one.
fn narrowed(random: &mut Random, shape: &[usize]) -> Vec<usize> {
    if random.below(2) == 0 {
        return shape.into();
    }
    let own = &shape[random.below(shape.len() + 1) / 2..];
    own.iter().map(|&len| random.pick(&[1, len, len])).collect()
}

/// A shape of at most `most` elements, and some of its axes.
pub fn shape_and_axes(random: &mut Random, most: usize) -> (Vec<usize>, Vec<usize>) {
    let (mut shape, mut room) = (Vec::new(), most);
    for left in (0..random.pick(&[0, 1, 1, 2, 2, 2, 2, 3, 3, 3, 5])).rev() {
        let end = if left == 0 {
            room
        } else {
            random.pick(&[3, 9, 20, 80]).min(room)
        };
        shape.push(if random.below(60) == 0 {
            0
        } else {
            1 + random.below(end)
        });
        room /= shape[shape.len() - 1].max(1);
    }
    random.shuffle(&mut shape);
    let mut axes: Vec<usize> = (0..shape.len()).filter(|_| random.below(5) < 3).collect();
    random.shuffle(&mut axes);
    (shape, axes)
}

impl Problem {
    pub fn random(
        random: &mut Random,
        statistic: Statistic,
        (shape, axes): (Vec<usize>, Vec<usize>),
    ) -> Self {
        let usual = random.pick(&[Format::F64, Format::F64, Format::F32]);
        let format = |random: &mut Random| {
            if random.below(4) == 0 {
                random.pick(&FORMATS)
            } else {
                usual
            }
        };
        let y_parts = match statistic {
            Statistic::Sum | Statistic::Mean => random.below(2),
            Statistic::Dot | Statistic::Dotc => random.pick(&[1, 1, 2]),
            _ => 0,
        };
        let own = if random.below(8) == 0 {
            narrowed(random, &shape)
        } else {
            shape.clone()
        };
        let (x_format, x_parts) = (format(random), random.pick(&[1, 1, 1, 2]));
        let x = Array::random(random, &own, x_format, x_parts);
        let y = (y_parts > 0).then(|| {
            let (mut own, format) = (narrowed(random, &shape), format(random));
            // The weights of a mean may not repeat along every reduced axis.
            if let (Statistic::Mean, Some(&axis)) = (statistic, axes.first()) {
                own.splice(..0, vec![1; shape.len() - own.len()]);
                own[axis] = shape[axis];
            }
            Array::random(random, &own, format, y_parts)
        });
        let mask = (random.below(4) == 0).then(|| {
            let (own, share) = (narrowed(random, &shape), random.pick(&[1, 8, 15]));
            let flags = (0..own.iter().product()).map(|_| u8::from(random.below(16) < share));
            (own.clone(), flags.collect())
        });
        let (format, skip_nan) = (format(random), random.below(4) == 0);
        let mut problem = Self {
            statistic,
            format,
            shape,
            axes,
            x,
            y,
            mask,
            skip_nan,
        };
        if random.below(2) == 0 && !matches!(statistic, Statistic::Count | Statistic::Digest) {
            for output in problem.outputs().iter().take(40) {
                problem.steer(random, output);
            }
        }
        problem
    }

    pub fn is_complex(&self) -> bool {
        self.x.parts == 2 || self.y.as_ref().is_some_and(|y| y.parts == 2)
    }

    /// For each element in row-major order, where it is in x and in y, unless it is left out.
    pub fn elements(&self) -> Vec<Option<(usize, usize)>> {
        let places = |own: Option<&Vec<usize>>| broadcast(own.map_or(&[], |own| own), &self.shape);
        let (x, y) = (
            places(Some(&self.x.shape)),
            places(self.y.as_ref().map(|y| &y.shape)),
        );
        let flags = places(self.mask.as_ref().map(|mask| &mask.0));
        let is_dot = matches!(self.statistic, Statistic::Dot | Statistic::Dotc);
        let element = |i: usize| {
            let (ours, theirs) = self.term((x[i], y[i]));
            let is_nan = ours
                .iter()
                .chain(theirs.iter().filter(|_| is_dot))
                .any(|x| x.is_nan());
            let is_kept = self.mask.as_ref().is_none_or(|mask| mask.1[flags[i]] != 0);
            (is_kept && !(self.skip_nan && is_nan)).then_some((x[i], y[i]))
        };
        (0..x.len()).map(element).collect()
    }

    /// For each element in row-major order, the index of its output; and how many there are.
    pub fn output_of_each(&self) -> (Vec<usize>, usize) {
        let mut kept = self.shape.clone();
        self.axes.iter().for_each(|&axis| kept[axis] = 1);
        (broadcast(&kept, &self.shape), kept.iter().product())
    }

    /// For each output, where its terms are in x and in y.
    pub fn outputs(&self) -> Vec<Vec<(usize, usize)>> {
        let (indices, len) = self.output_of_each();
        let mut outputs = vec![Vec::new(); len];
        for (index, element) in indices.into_iter().zip(self.elements()) {
            outputs[index].extend(element);
        }
        outputs
    }

    pub fn term(&self, (i, j): (usize, usize)) -> Term<'_> {
        (
            self.x.element(i),
            self.y.as_ref().map_or(&[], |y| y.element(j)),
        )
    }

    pub fn terms(&self, output: &[(usize, usize)]) -> Vec<Term<'_>> {
        output.iter().map(|&at| self.term(at)).collect()
    }

    /// The bits of each part of each output.
    pub fn expected(&self) -> Vec<u64> {
        let result = |output: &Vec<_>| {
            rational::result(
                self.statistic,
                &self.terms(output),
                self.is_complex(),
                self.format,
            )
        };
        self.outputs().iter().flat_map(result).collect()
    }

    /// Changes a few of an output's elements, to bring its result to or next to a tie, a zero, the
    /// edge of overflow or half the least subnormal.
    pub fn steer(&mut self, random: &mut Random, output: &[(usize, usize)]) {
        let (parts, (p, least, emax)) = (self.x.parts, limits(self.format));
        let mut free = output.to_vec();
        random.shuffle(&mut free);
        free.truncate(random.pick(&[4, 8, 16]).min(output.len().saturating_sub(1)));
        free.iter()
            .for_each(|&(i, _)| self.x.values[i * parts] = 0.0);
        let formula = Formula::of(self.statistic, &self.terms(output), 0);
        let bits = formula.round(self.format) + random.below(2) as u64;
        let ends = [bits, bits + 1].map(|bits| decode(self.format, bits));
        let Formula::Quotient(above, below, root) = formula else {
            return;
        };
        let mut target = match random.below(12) {
            0 | 1 => Dyadic::default(),
            2 => Dyadic::pow2(least - 1),
            _ if ends.iter().all(|end| end.is_finite()) => {
                &(&Dyadic::from(ends[0]) + &ends[1].into()) * &Dyadic::pow2(-1)
            }
            _ => &Dyadic::pow2(emax) - &Dyadic::pow2(emax - p - 1),
        };
        let nudge =
            &Dyadic::pow2(-p - random.below(120) as i64) * &random.pick(&[-1.0, 0.0, 1.0]).into();
        target = &target + &(&target * &nudge);
        let mut missing = &(&(if root { &target * &target } else { target }) * &below) - &above;
        // A pair x and −x leaves the mean alone, and adds 2·n²·x² to a variance's dividend.
        let in_pairs = matches!(self.statistic, Statistic::Variance(_) | Statistic::Std(_));
        let (is_square, n) = (root || in_pairs, output.len() as f64);
        for group in free.chunks_exact(1 + usize::from(in_pairs)) {
            let factor = *self.term(group[0]).1.first().unwrap_or(&1.0);
            if factor == 0.0 || (is_square && missing.sign() <= 0.0) {
                continue;
            }
            let factor = Dyadic::from(if in_pairs { 2.0 * n * n } else { factor });
            let mut bits = missing.round_quotient(&factor, is_square, self.x.format);
            let added = |bits| {
                let x = Some(decode(self.x.format, bits)).filter(|x| x.is_finite())?;
                Some((
                    x,
                    &(&factor * &x.into()) * &if is_square { x } else { 1.0 }.into(),
                ))
            };
            // Squares can't make up for going too far.
            if added(bits).is_none_or(|(_, added)| is_square && (&missing - &added).sign() < 0.0) {
                bits -= 1;
            }
            let (x, added) = added(bits).unwrap();
            missing = &missing - &added;
            group
                .iter()
                .zip([x, -x])
                .for_each(|(&(i, _), x)| self.x.values[i * parts] = x);
        }
    }

    /// Calls `run` with the request, in some layout.
    pub fn with_request<O>(
        &self,
        random: &mut Random,
        parallel: bool,
        run: impl FnOnce(&Request<'_>) -> O,
    ) -> O {
        // Operands that are laid out alike take paths of their own.
        let (seed, is_alike) = (random.next(), random.below(2) == 0);
        let mut layout = || Random(if is_alike { seed } else { random.next() });
        let x = self.x.lay_out(&mut layout(), &self.shape);
        let y = self
            .y
            .as_ref()
            .map(|y| (y, y.lay_out(&mut layout(), &y.shape)));
        let mask = self
            .mask
            .as_ref()
            .map(|(own, flags)| Laid::new(&mut layout(), flags, 1, own, own));
        let mut request = Request::new(self.x.numbers(&x));
        request.y = y.as_ref().map(|(y, laid)| y.numbers(laid));
        request.mask = mask.as_ref().map(Laid::view);
        (request.skip_nan, request.parallel) = (self.skip_nan, parallel);
        request.set_axes(&self.axes);
        run(&request)
    }

    /// The bits of each part of each output, as the crate has them.
    pub fn run(&self, request: &Request<'_>) -> Vec<u64> {
        let size = request.output_size(self.statistic, self.format);
        let mut out = vec![0x55; size * request.output_shape().product::<usize>()];
        request.run(self.statistic, self.format, &mut out).unwrap();
        let is_integer = matches!(self.statistic, Statistic::Count | Statistic::Digest);
        rational::from_ne_bytes(&out, if is_integer { 8 } else { self.format.size() })
    }

    /// Panics, with what is needed to find the fault, unless the two are the same.
    #[track_caller]
    pub fn compare(&self, seed: u64, found: &[u64], expected: &[u64]) {
        assert_eq!(found.len(), expected.len(), "seed {seed}");
        let Some(at) = (0..found.len()).find(|&i| found[i] != expected[i]) else {
            return;
        };
        let outputs = self.outputs();
        let terms = self.terms(&outputs[at * outputs.len() / found.len()]);
        panic!(
            "seed {seed}, {}: word {at} is {:#x}, not {:#x}, in {:?} to {:?} over {:?} of {:?} in {:?}, whose {} terms begin {:?}",
            reproblas::simd_level(),
            found[at],
            expected[at],
            self.statistic,
            self.format,
            self.axes,
            self.shape,
            self.x.format,
            terms.len(),
            &terms[..terms.len().min(12)]
        );
    }
}
