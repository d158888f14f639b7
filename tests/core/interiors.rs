//! Fields without their halos, whose rows one pass deposits where they lie, against packed copies.

#[cfg(feature = "rayon")]
use reproblas::__overrides::{Method, Split};
use reproblas::NdView;
use reproblas::raw::{self, Fold, Operation};

use crate::for_each_type;
use crate::support::{Item, Random, Word, bits, each_level, items};

/// Planes, rows and elements. Rows end inside a chunk, just past one, or are longer than a block.
const SHAPES: [[usize; 3]; 5] = [
    [1, 16, 64],
    [3, 40, 65],
    [1, 700, 67],
    [2, 9, 255],
    [1, 3, 17_000],
];

/// Makes a word from its place among so many.
type Shape<'a, R> = &'a dyn Fn(&mut Random, usize, usize) -> R;

/// `elements` inside a halo of NaN.
fn with_halo<T: Item>(elements: &[T], [_, rows, len]: [usize; 3], halo: usize) -> Vec<T> {
    let nan = T::from_words(&[T::Real::of(f64::NAN); 2]);
    let mut field = Vec::new();
    for plane in elements.chunks(rows * len) {
        for row in plane.chunks(len) {
            field.extend(row);
            field.extend(vec![nan; halo]);
        }
        field.extend(vec![nan; len + halo]);
    }
    field
}

fn check<T: Item>(x: &[T], y: &[T], shape @ [_, rows, len]: [usize; 3], fold: usize, label: &str) {
    let (fold, real) = (
        Fold::<T>::new(fold).unwrap(),
        Fold::<T::Real>::new(fold).unwrap(),
    );
    let halos = [1, 3 * len];
    let fields = [with_halo(x, shape, halos[0]), with_halo(y, shape, halos[1])];
    let [x_view, y_view] = [0, 1].map(|i| {
        let spacing = len + halos[i];
        NdView::strided(&fields[i], &shape, &[(rows + 1) * spacing, spacing, 1])
    });
    for (operation, words) in [
        (Operation::Sum, fold.words()),
        (Operation::Dot, fold.words()),
        (Operation::Dotc, fold.words()),
        (Operation::Asum, real.words()),
        (Operation::Squares, real.words() + 1),
    ] {
        let empty = vec![T::Real::default(); words];
        let mut expected = empty.clone();
        match operation {
            Operation::Sum => raw::add_sum(fold, &mut expected, x),
            Operation::Dot => raw::add_dot(fold, &mut expected, x, y),
            Operation::Dotc => raw::add_dotc(fold, &mut expected, x, y),
            Operation::Asum => raw::add_asum(real, &mut expected, x),
            _ => raw::add_squares(real, &mut expected, x),
        }
        let check = |add: &dyn Fn(&mut [T::Real])| {
            each_level(|level| {
                let mut state = empty.clone();
                add(&mut state);
                let (name, fold) = (std::any::type_name::<T>(), fold.get());
                assert!(
                    bits(&state) == bits(&expected),
                    "{operation:?} of {label} {name} {shape:?}, fold {fold}, at {level}"
                );
            });
        };
        check(&|state| raw::add_nd(fold, state, operation, &x_view, &y_view));
        // Threads' shares begin and end inside rows.
        #[cfg(feature = "rayon")]
        crate::support::forced(Split::Outputs, Method::Auto, || {
            check(&|state| {
                reproblas::__binding::par_add_nd(fold, state, operation, [&x_view, &y_view])
            });
        });
    }
}

fn interiors_match_their_copies<T: Item>(random: &mut Random) {
    let (one, w) = (T::Real::MAX_EXP as u64 - 1, u64::from(T::Real::W));
    let near = |random: &mut Random, exponent: u64| {
        random.word::<T::Real>(exponent - 2, exponent, T::Real::P - 1, None)
    };
    let limit = T::Real::of(2f64.powi(T::Real::MAX_EXP % w as i32));
    let late = |special: f64| {
        move |random: &mut Random, at: usize, len: usize| match at == len - len / 5 {
            true => T::Real::of(special),
            false => near(random, one),
        }
    };
    let kinds: [(&str, Shape<'_, T::Real>); 8] = [
        ("ordinary", &|random, _, _| near(random, one)),
        ("rising", &|random, at, len| {
            near(random, one - 2 * w + 4 * w * at as u64 / len as u64)
        }),
        ("zeros first", &|random, at, len| {
            near(random, one) * T::Real::of(f64::from(at > len / 3))
        }),
        // Just below a bin's limit, which wears out the primaries fastest.
        ("wearing", &|random, _, _| {
            T::Real::from_raw(limit.raw() - 1 - random.below(999) as u64)
        }),
        ("top bin", &|random, _, _| near(random, 2 * one)),
        ("a large term", &late(1e30)),
        ("an Inf", &late(f64::NEG_INFINITY)),
        ("a NaN", &late(f64::NAN)),
    ];
    for (label, word) in kinds {
        for shape in SHAPES {
            let len = shape.iter().product::<usize>() * T::WORDS;
            let x: Vec<_> = (0..len).map(|at| word(random, at, len)).collect();
            let y: Vec<_> = (0..len)
                .map(|_| T::Real::of(1.0 - random.below(8) as f64 / 1024.0))
                .collect();
            let fold = random.pick(&[3, 3, 3, 2, 4, 5]);
            check::<T>(&items(&x), &items(&y), shape, fold, label);
        }
    }
}

#[test]
fn interiors_give_the_states_of_their_copies() {
    for_each_type!(interiors_match_their_copies(&mut Random(1)));
}
