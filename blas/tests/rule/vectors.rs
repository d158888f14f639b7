//! Level 1.

use reproblas::exact;

use crate::support::call::{Argument, Call, INTERFACES, Interface, word};
use crate::support::layout::{Buffer, Storage};
use crate::support::problems::{ALL_DATA, Data, Item, Maker, Problem, long, short};
use crate::support::reference::{Dense, Element, Number, ONE, TYPES, Type, ZERO};
use crate::support::{Random, each_level, on_threads, rounds};

fn numbers(x: &Dense) -> Vec<Number> {
    x.elements.iter().map(|element| element.number()).collect()
}

fn zip(x: &Dense, y: &Dense, formula: impl Fn(Number, Number) -> Number) -> Dense {
    Dense::new(x.rows, 1, |i, _| {
        Element::Is(formula(x.at(i, 0).number(), y.at(i, 0).number()))
    })
}

fn elementwise(mut maker: Maker<'_>, routine: &str, n: usize) -> Problem {
    let ty = maker.ty;
    let mut name = format!("{}{routine}", ty.0);
    maker.ints(&[n]);
    match routine {
        "scal" | "real scal" => {
            let alpha = maker.scalar(if routine == "scal" { ty } else { ty.real() }, true);
            let x = maker.whole(Storage::ForwardVector, [n, 1]);
            maker.expect(x.map(|x| if alpha == ONE { x } else { ty.scaled(alpha, x) }));
        }
        "axpy" => {
            let (alpha, x, y) = (maker.scalar(ty, true), maker.vector(n), maker.vector(n));
            maker.expect(zip(&x, &y, |x, y| {
                if alpha == ZERO {
                    y
                } else {
                    ty.axpy(alpha, x, y)
                }
            }));
        }
        "copy" | "swap" => {
            let (x, y) = (maker.vector(n), maker.vector(n));
            maker.expect(x.clone());
            maker.expect(if routine == "swap" { y } else { x });
        }
        _ => {
            let (x, y) = (maker.vector(n), maker.vector(n));
            let [c, s] = [(); 2].map(|()| maker.scalar(ty.real(), true)[0]);
            for which in [1, 0] {
                maker.expect(zip(&x, &y, |x, y| {
                    ty.rotated([[c, s], [-s, c]], x, y)[which]
                }));
            }
        }
    }
    if let Some(routine) = routine.strip_prefix("real ") {
        name = format!("{}{routine}", both_letters(ty, false));
    }
    maker.named(name, false)
}

/// Such as `zd`, or with the real type first `dz`.
fn both_letters(ty: Type, real_first: bool) -> String {
    match (ty.is_complex(), real_first) {
        (false, _) => ty.0.into(),
        (true, true) => format!("{}{}", ty.real().0, ty.0),
        (true, false) => format!("{}{}", ty.0, ty.real().0),
    }
}

const ELEMENTWISE: [&str; 6] = ["scal", "real scal", "axpy", "copy", "swap", "real rot"];

fn length(random: &mut Random) -> usize {
    if random.below(4) == 0 {
        long(random)
    } else {
        short(random)
    }
}

#[test]
fn elementwise_routines_have_the_references_bits() {
    let mut random = Random(1);
    for round in 0..rounds(40) {
        for (routine, ty) in ELEMENTWISE
            .iter()
            .flat_map(|routine| TYPES.map(|ty| (routine, ty)))
        {
            let n = length(&mut random);
            let problem = elementwise(Maker::new(&mut random, ty, ALL_DATA[round % 4]), routine, n);
            each_level(|level| problem.check(&mut random, level));
        }
    }
}

#[test]
fn large_elementwise_routines_are_the_same_on_any_threads() {
    let mut random = Random(2);
    for (routine, n) in ELEMENTWISE
        .iter()
        .flat_map(|routine| [32767, 32768, 50001].map(|n| (routine, n)))
    {
        let problem = elementwise(
            Maker::new(&mut random, Type('z'), Data::Uniform),
            routine,
            n,
        );
        for threads in [1, 2, 2, 3, 3, 3] {
            problem.check_inside(&mut random, "", |call| on_threads(threads, call));
        }
    }
}

/// Calls a function of the maker's arguments in any interface. `ty` is that of its result.
fn value(problem: &Problem, random: &mut Random, ty: Type) -> Vec<u64> {
    let interface = random.pick(&INTERFACES);
    let (mut placed, result) = (
        problem.place(random, interface),
        Buffer::new(random, ty, &[1, 1]),
    );
    placed.arguments.push(Argument::Array(result.start));
    let call = Call::new(
        &problem.name,
        interface,
        random.below(2) == 0,
        false,
        &placed.arguments,
    );
    // SAFETY: the arguments are the routine's, with one to spare.
    unsafe {
        if ty.is_complex() && interface != Interface::Fortran {
            call.run::<()>();
            return result.words();
        }
        call.value(ty)
    }
}

/// The exact family has its own tests against big integers.
fn exact_dot(ty: Type, x: &[f64], y: &[f64]) -> u64 {
    let narrow = |x: &[f64]| x.iter().map(|&x| x as f32).collect::<Vec<_>>();
    match ty.is_single() {
        true => exact::dot(&narrow(x), &narrow(y)).to_bits().into(),
        false => exact::dot(x, y).to_bits(),
    }
}

fn check_reductions(random: &mut Random, ty: Type, data: Data, n: usize) {
    let words = |x: &[Number], change: fn(Number) -> Number| -> Vec<f64> {
        x.iter()
            .flat_map(|&x| change(x).into_iter().take(ty.parts()))
            .collect()
    };
    let mut maker = Maker::new(random, ty, data);
    maker.ints(&[n]);
    let (x, y) = (numbers(&maker.vector(n)), numbers(&maker.vector(n)));
    let (mut pair, plain) = (maker.named(String::new(), false), words(&x, |x| x));
    let dot = |change| exact_dot(ty, &plain, &words(&y, change));
    let dots = match ty.0 {
        's' => vec![
            ("sdot", ty, vec![dot(|y| y)]),
            (
                "dsdot",
                Type('d'),
                vec![exact_dot(Type('d'), &plain, &words(&y, |y| y))],
            ),
        ],
        'd' => vec![("ddot", ty, vec![dot(|y| y)])],
        letter => vec![
            (
                if letter == 'c' { "cdotu" } else { "zdotu" },
                ty,
                vec![dot(|y| [y[0], -y[1]]), dot(|y| [y[1], y[0]])],
            ),
            (
                if letter == 'c' { "cdotc" } else { "zdotc" },
                ty,
                vec![dot(|y| y), dot(|y| [y[1], -y[0]])],
            ),
        ],
    };
    for (name, result, expected) in dots {
        pair.name = name.into();
        assert_eq!(
            value(&pair, random, result),
            expected,
            "{name} of {n} {data:?}"
        );
    }
    if ty.0 == 's' {
        pair.name = "sdsdot".into();
        pair.items
            .insert(1, Item::Plain(Argument::Scalar(ty, [0.375, 0.0])));
        let expected = exact_dot(
            ty,
            &[&plain, &[0.375][..]].concat(),
            &[words(&y, |y| y), vec![1.0]].concat(),
        );
        assert_eq!(value(&pair, random, ty), [expected]);
    }

    let mut maker = Maker::new(random, ty, data);
    maker.ints(&[n]);
    let x = numbers(&maker.whole(Storage::ForwardVector, [n, 1]));
    let (mut one, sizes) = (
        maker.named(String::new(), false),
        words(&x, |x| x.map(f64::abs)),
    );
    let norm = match ty.is_single() {
        true => exact::nrm2(&sizes.iter().map(|&x| x as f32).collect::<Vec<_>>())
            .to_bits()
            .into(),
        false => exact::nrm2(&sizes).to_bits(),
    };
    for (routine, expected) in [
        ("nrm2", norm),
        ("asum", exact_dot(ty, &sizes, &vec![1.0; sizes.len()])),
    ] {
        one.name = both_letters(ty, true) + routine;
        assert_eq!(
            value(&one, random, ty.real()),
            [expected],
            "{} of {n} {data:?}",
            one.name
        );
    }
    for interface in [Interface::Fortran, Interface::ColumnMajor] {
        let placed = one.place(random, interface);
        let call = Call::new(
            &format!("i{}amax", ty.0),
            interface,
            true,
            false,
            &placed.arguments,
        );
        let expected = ty
            .largest(&x)
            .saturating_sub(usize::from(interface != Interface::Fortran));
        // SAFETY: the arguments are the routine's.
        let found = unsafe { call.run::<usize>() };
        assert_eq!(found, expected, "i{}amax of {x:?}", ty.0);
    }
}

#[test]
fn reductions_are_correctly_rounded_and_the_largest_is_found() {
    let mut random = Random(3);
    for (round, ty) in (0..rounds(60)).flat_map(|round| TYPES.map(|ty| (round, ty))) {
        let n = length(&mut random);
        each_level(|_| check_reductions(&mut random, ty, ALL_DATA[round % 4], n));
    }
}

#[test]
fn large_reductions_are_the_same_on_threads() {
    on_threads(3, || {
        check_reductions(&mut Random(4), Type('z'), Data::Uniform, 400_000)
    });
}

/// Calls a Fortran routine on arrays of doubles, and returns them.
fn on_doubles<const N: usize>(
    name: &str,
    arrays: [&[f64]; N],
    arguments: impl Fn([Argument; N]) -> Vec<Argument>,
) -> [Vec<f64>; N] {
    let mut arrays = arrays.map(<[f64]>::to_vec);
    let arguments = arguments(
        arrays
            .each_mut()
            .map(|array| Argument::Array(array.as_mut_ptr().cast())),
    );
    // SAFETY: each test gives the routine's arguments.
    unsafe { Call::new(name, Interface::Fortran, false, false, &arguments).run::<()>() };
    arrays
}

#[test]
fn increments_of_zero_and_below_do_as_netlibs() {
    use Argument::Int;
    let (two, x) = (Argument::Scalar(Type('d'), [2.0, 0.0]), [3.0, -4.0, 0.0]);
    assert_eq!(
        on_doubles("dcopy", [&[7.0], &x], |[x, y]| vec![
            Int(3),
            x,
            Int(0),
            y,
            Int(1)
        ])[1],
        [7.0; 3]
    );
    assert_eq!(
        on_doubles("daxpy", [&x, &[1.0]], |[x, y]| vec![
            Int(3),
            two,
            x,
            Int(1),
            y,
            Int(0)
        ])[1],
        [-1.0]
    );
    for (inc, norm) in [(0, 6.0), (-1, 5.0)] {
        assert_eq!(
            on_doubles("dscal", [&x], |[x]| vec![Int(3), two, x, Int(inc)])[0],
            x
        );
        let arguments = [
            Int(4 + 2 * inc),
            Argument::Array(x.as_ptr().cast_mut().cast()),
            Int(inc),
        ];
        let call = |name| Call::new(name, Interface::Fortran, true, false, &arguments);
        // SAFETY: the arguments are the routines'.
        let found = unsafe {
            (
                call("dasum").run::<f64>(),
                call("idamax").run::<i64>(),
                call("dnrm2").run::<f64>(),
            )
        };
        assert_eq!(found, (0.0, 0, norm));
    }
}

#[test]
fn rotations_zero_their_second_element_at_any_scale() {
    let mut random = Random(5);
    for _ in 0..rounds(2000) {
        let scale = 2f64.powi(random.below(2040) as i32 - 1020);
        let [a, b] = [(); 2]
            .map(|()| [(); 2].map(|()| random.uniform() * random.pick(&[1.0, 1.0, 1e-9, 0.0])));
        let (x, y) = (a.map(|a| a * scale), b.map(|b| b * scale));
        let near = |found: f64, expected: f64| (found - expected).abs() < 1e-14 + 1e-322 / scale;
        let [r, _, c, s] =
            on_doubles("drotg", [&x[..1], &y[..1], &[9.0], &[9.0]], Vec::from).map(|it| it[0]);
        assert!(
            near(c * a[0] + s * b[0], r / scale)
                && near(c * b[0], s * a[0])
                && near(c * c + s * s, 1.0),
            "{x:?} {y:?}"
        );

        let [r, _, c, s] = on_doubles("zrotg", [&x, &y, &[9.0, 0.0], &[9.0; 2]], Vec::from);
        let [a, b, r, c, s] = [&a[..], &b, &r, &c, &s].map(|z| reproblas::Complex::new(z[0], z[1]));
        let errors = [
            c * a + s * b - r.unscale(scale),
            c * b - s.conj() * a,
            c * c + s * s.conj() - 1.0,
        ];
        assert!(
            errors
                .iter()
                .all(|error| near(error.re, 0.0) && near(error.im, 0.0)),
            "{x:?} {y:?}"
        );
    }
}

#[test]
fn modified_rotations_zero_their_second_element() {
    let (mut random, mut flags) = (Random(6), [0; 4]);
    for _ in 0..2000 {
        let [d1, d2] =
            [(); 2].map(|()| random.uniform().abs() * random.pick(&[1.0, 1.0, 1.0, 1e-20, 1e20]));
        let (x, y) = (
            random.uniform(),
            random.uniform() * random.pick(&[1.0, 1.0, 0.0]),
        );
        let [e1, _, r, _, param] = on_doubles(
            "drotmg",
            [&[d1], &[d2], &[x], &[y], &[f64::NAN; 5]],
            Vec::from,
        );
        flags[(param[0] + 2.0) as usize] += 1;
        let one = Argument::Int(1);
        let [u, v, _] = on_doubles("drotm", [&[x], &[y], &param], |[x, y, param]| {
            vec![one, x, one, y, one, param]
        });
        let h = match param[0] {
            -2.0 => [[1.0, 0.0], [0.0, 1.0]],
            -1.0 => [[param[1], param[3]], [param[2], param[4]]],
            0.0 => [[1.0, param[3]], [param[2], 1.0]],
            _ => [[param[1], 1.0], [-1.0, param[4]]],
        };
        let expected = Type('d').rotated(h, [x, 0.0], [y, 0.0]);
        assert!([u[0], v[0]] == expected.map(|z| z[0]));
        assert!((u[0] / r[0] - 1.0).abs() < 1e-14 && v[0].abs() <= 1e-14 * (h[1][1] * y).abs());
        assert!((e1[0] * r[0] * r[0] / (d1 * x * x + d2 * y * y) - 1.0).abs() < 1e-14);
    }
    assert!(flags.iter().all(|&count| count > 50), "{flags:?}");
    // Netlib's never returns from this.
    let [d1, ..] = on_doubles(
        "drotmg",
        [&[f64::INFINITY], &[1.0], &[1.0], &[1.0], &[0.0; 5]],
        Vec::from,
    );
    assert_eq!(word(Type('d'), d1[0]), f64::INFINITY.to_bits());
}
