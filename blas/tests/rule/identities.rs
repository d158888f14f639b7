//! What the rule implies, with no reference: the library against itself.

use crate::support::call::Argument::{self, Int};
use crate::support::call::{Call, Interface, word};
use crate::support::layout::Buffer;
use crate::support::reference::{Number, ONE, TYPES, Type, ZERO};
use crate::support::{Random, each_level};

const M: isize = 37;
const K: isize = 600;

fn letter(letter: u8) -> Argument {
    Argument::Choice(0, b"", letter)
}

fn run(ty: Type, routine: &str, arguments: &[Argument]) {
    // SAFETY: each test gives the routine's arguments.
    unsafe {
        Call::new(
            &format!("{}{routine}", ty.0),
            Interface::Fortran,
            false,
            true,
            arguments,
        )
        .run()
    }
}

fn array(random: &mut Random, ty: Type, len: isize) -> Buffer {
    let words: Vec<u64> = (0..len as usize * ty.parts())
        .map(|_| word(ty, random.uniform()))
        .collect();
    Buffer::new(random, ty, &words)
}

fn from(ty: Type, buffer: &Buffer, index: isize) -> Argument {
    Argument::Array(
        buffer
            .start
            .wrapping_add(index as usize * ty.parts() * ty.word_size()),
    )
}

#[test]
fn an_element_of_a_product_is_the_same_however_it_is_asked_for() {
    let mut random = Random(1);
    for ty in TYPES {
        let (a, b) = (array(&mut random, ty, M * K), array(&mut random, ty, K * M));
        let [alpha, zero] = [[0.75, 0.5], ZERO].map(|x| Argument::Scalar(ty, x));
        let (plain, transposed, at) = (letter(b'N'), letter(b'T'), |buffer, index| {
            from(ty, buffer, index)
        });
        each_level(|level| {
            let c = [(); 5].map(|()| array(&mut random, ty, M * M));
            let gemm = |m, n, a, b, c| {
                run(
                    ty,
                    "gemm",
                    &[
                        plain,
                        plain,
                        Int(m),
                        Int(n),
                        Int(K),
                        alpha,
                        a,
                        Int(M),
                        b,
                        Int(K),
                        zero,
                        c,
                        Int(M),
                    ],
                )
            };
            gemm(M, M, at(&a, 0), at(&b, 0), from(ty, &c[0], 0));
            for i in 0..M {
                let (column, row) = (from(ty, &c[1], i * M), from(ty, &c[2], i));
                run(
                    ty,
                    "gemv",
                    &[
                        plain,
                        Int(M),
                        Int(K),
                        alpha,
                        at(&a, 0),
                        Int(M),
                        at(&b, i * K),
                        Int(1),
                        zero,
                        column,
                        Int(1),
                    ],
                );
                run(
                    ty,
                    "gemv",
                    &[
                        transposed,
                        Int(K),
                        Int(M),
                        alpha,
                        at(&b, 0),
                        Int(K),
                        at(&a, i),
                        Int(M),
                        zero,
                        row,
                        Int(M),
                    ],
                );
                gemm(1, M, at(&a, i), at(&b, 0), from(ty, &c[3], i));
                gemm((M - i).min(2), M, at(&a, i), at(&b, 0), from(ty, &c[4], i));
            }
            for (way, other) in c.iter().enumerate().skip(1) {
                assert!(
                    c[0].words() == other.words(),
                    "way {way} of {ty:?} at {level}"
                );
            }
        });
    }
}

#[test]
fn a_matrix_times_its_transpose_is_symmetric_and_is_what_syrk_gives() {
    let mut random = Random(2);
    for ty in TYPES {
        let a = array(&mut random, ty, M * K);
        let ([alpha, zero], a) = (
            [[0.75, 0.5], ZERO].map(|x| Argument::Scalar(ty, x)),
            from(ty, &a, 0),
        );
        each_level(|level| {
            let [c, halves] = [(); 2].map(|()| array(&mut random, ty, M * M));
            let (plain, ld) = (letter(b'N'), Int(M));
            run(
                ty,
                "gemm",
                &[
                    plain,
                    letter(b'T'),
                    ld,
                    ld,
                    Int(K),
                    alpha,
                    a,
                    ld,
                    a,
                    ld,
                    zero,
                    from(ty, &c, 0),
                    ld,
                ],
            );
            for uplo in *b"UL" {
                run(
                    ty,
                    "syrk",
                    &[
                        letter(uplo),
                        plain,
                        ld,
                        Int(K),
                        alpha,
                        a,
                        ld,
                        zero,
                        from(ty, &halves, 0),
                        ld,
                    ],
                );
            }
            let (words, m) = (c.words(), M as usize);
            let element = |i: usize, j: usize| &words[(i + j * m) * ty.parts()..][..ty.parts()];
            assert!(
                (0..m * m).all(|at| element(at / m, at % m) == element(at % m, at / m)),
                "{ty:?} at {level}"
            );
            assert!(words == halves.words(), "{ty:?} at {level}");
        });
    }
}

#[test]
fn a_number_over_itself_is_one() {
    let mut random = Random(3);
    for ty in TYPES {
        let (huge, tiny) = if ty.is_single() {
            (3e38, 1e-44)
        } else {
            (1.7e308, 1e-322)
        };
        let numbers: [Number; 5] = [
            [49.0, 0.0],
            [49.0, 0.3],
            [huge, -0.9 * huge],
            [tiny, 3.0 * tiny],
            [tiny, huge],
        ];
        each_level(|level| {
            for z in numbers {
                let words = &z.map(|part| word(ty, part))[..ty.parts()];
                let [a, x, b] =
                    [1, 1, 2].map(|copies| Buffer::new(&mut random, ty, &words.repeat(copies)));
                let (a, [left, upper, no], one) = (from(ty, &a, 0), b"LUN".map(letter), Int(1));
                run(
                    ty,
                    "trsv",
                    &[upper, no, no, one, a, one, from(ty, &x, 0), one],
                );
                run(
                    ty,
                    "trsm",
                    &[
                        left,
                        upper,
                        no,
                        no,
                        one,
                        Int(2),
                        Argument::Scalar(ty, ONE),
                        a,
                        one,
                        from(ty, &b, 0),
                        one,
                    ],
                );
                let expected = ONE.map(|part| word(ty, part))[..ty.parts()].repeat(3);
                assert_eq!(
                    [x.words(), b.words()].concat(),
                    expected,
                    "{z:?} of {ty:?} at {level}"
                );
            }
        });
    }
}
