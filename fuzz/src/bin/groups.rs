//! Sums by key and by index, with keys of any value, at each instruction set, against big rationals.

#![no_main]

use reproblas::exact::__engine::Format;
use reproblas::exact::{Key, Reduce, Sums};
use reproblas::{Error, NdView, Vector};
use reproblas_fuzz::support::rational::Total;
use reproblas_fuzz::support::{Random, bits};
use reproblas_fuzz::{Input, fuzz_types};

fuzz_types!(check: u8, i16, u32, i32, u64, i64);

fn check<K: Key + Default + TryFrom<i128> + Into<i128>>(mut input: Input) {
    let path = input.path();
    let (width, groups) = (input.pick(&[1, 1, 0, 3, 17]), input.up_to(40));
    let (len, mut random) = (input.length(5000 / width.max(1)), Random(input.bits()));
    let key = |key: i128| K::try_from(key).unwrap_or_default();
    let mut keys: Box<[K]> = (0..len)
        .map(|_| key(random.below(groups.max(1)) as i128))
        .collect();
    for _ in 0..input.up_to(2).min(len) {
        let any = i128::from(input.bits()) >> input.up_to(63);
        keys[input.up_to(len - 1)] = key(input.pick(&[any, !any, groups as i128]));
    }
    let keys = if input.flag() {
        Vector::new(&keys).rev()
    } else {
        Vector::new(&keys)
    };
    let x: Box<[f64]> = input.words(len * width).into();
    let weights: Option<Box<[f64]>> = input.flag().then(|| input.words(len).into());
    let layout = input.pick(&[NdView::row_major, NdView::col_major]);
    let x = layout(&x, &[len, width]);
    let weights = weights
        .as_ref()
        .map(|weights| NdView::row_major(weights, &[len, 1]));
    let terms = weights
        .as_ref()
        .map_or(Reduce::of(&x), |weights| Reduce::of(&x).weights(weights))
        .parallel(true);

    let bad = keys
        .iter()
        .position(|&key| !(0..groups as i128).contains(&key.into()));
    let mut totals = vec![Total::default(); groups * width];
    for (i, &key) in keys.iter().enumerate().filter(|_| bad.is_none()) {
        let weight = weights
            .as_ref()
            .map_or(1.0, |weights| weights.get(&[i, 0]).unwrap());
        for j in 0..width {
            totals[key.into() as usize * width + j].add_product(x.get(&[i, j]).unwrap(), weight);
        }
    }
    let expected = Vec::from_iter(totals.iter().map(|total| total.round(Format::F64)));
    path.each_level(|level| {
        let mut sums = Sums::zeros(&[groups, width]);
        let added = sums.add_at(&keys, &terms).map(|()| sums.values::<f64>());
        assert_eq!(bits(&sums.values::<f64>()), expected, "{level}");
        for result in [added, terms.clone().groups(&keys, groups).sum()] {
            match result {
                Ok(sums) => assert!(bad.is_none() && bits(&sums) == expected, "{level}"),
                Err(Error::KeyOutOfRange { position, .. }) => assert_eq!(Some(position), bad),
                Err(error) => panic!("{error}"),
            }
        }
    });
}
