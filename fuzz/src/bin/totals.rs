//! `Sums` and `Moments` refuse the bytes that they are given, or open as totals that work.

#![no_main]

use reproblas::exact::{Moments, Reduce, Sums};
use reproblas::{Complex, NdView};
use reproblas_fuzz::Input;

/// Damages a checkpoint, and gives what that opens as.
macro_rules! opened {
    ($kind:ty, $input:ident) => {{
        let shape = [$input.up_to(3), $input.up_to(2), $input.up_to(3)];
        let (mut sound, len) = (<$kind>::zeros(&shape[..2]), shape.iter().product());
        if $input.flag() {
            let x = $input.items::<f64>(len);
            sound.add_terms(&Reduce::of(&NdView::row_major(&x, &shape)).axes(&[2]));
        } else {
            let x = $input.items::<Complex<f32>>(len);
            sound.add_terms(&Reduce::of(&NdView::row_major(&x, &shape)).axes(&[2]));
        }
        assert_eq!(<$kind>::from_bytes(&sound.to_bytes()).as_ref(), Ok(&sound));
        let bytes = $input.damage(sound.to_bytes());
        <$kind>::from_bytes(&bytes).ok().inspect(|opened| {
            assert_eq!(opened.to_bytes(), bytes);
            assert_eq!(&(<$kind>::zeros(opened.shape()) + opened), opened);
            let twice = opened.clone() + opened;
            assert_eq!(<$kind>::from_bytes(&twice.to_bytes()), Ok(twice));
        })
    }};
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let mut input = Input::new(bytes);
    if input.flag() {
        if let Some(sums) = opened!(Sums, input) {
            let len: usize = sums.shape().iter().product();
            assert_eq!(sums.values::<Complex<f32>>().len(), len);
        }
    } else if let Some(moments) = opened!(Moments, input) {
        assert_eq!(moments.mean::<Complex<f64>>().len(), moments.count().len());
        assert!(
            !moments
                .var::<f64>(1)
                .iter()
                .any(|var| var.is_sign_negative())
        );
    }
});
