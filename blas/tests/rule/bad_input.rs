//! Bad arguments, and arrays that must not be read. Netlib's testers check the numbers again.

use crate::support::Random;
use crate::support::call::{Argument, Call, INTERFACES, Interface, REFUSED};
use crate::support::problems::{Data, LEVEL_2, LEVEL_3, Maker, Placed, Problem};
use crate::support::reference::{TYPES, ZERO};

fn each_problem(mut test: impl FnMut(&Problem, &mut Random, Interface)) {
    let mut random = Random(1);
    for (routine, ty) in LEVEL_2
        .iter()
        .chain(&LEVEL_3)
        .flat_map(|routine| TYPES.map(|ty| (routine, ty)))
    {
        let problem = Maker::new(&mut random, ty, Data::Uniform).problem(routine, [3, 4, 2]);
        INTERFACES
            .into_iter()
            .for_each(|interface| test(&problem, &mut random, interface));
    }
}

#[test]
fn each_bad_argument_is_named_and_nothing_is_written() {
    each_problem(|problem, random, interface| {
        let Placed { arguments, buffers } = problem.place(random, interface);
        let contents = || {
            buffers
                .iter()
                .map(|(buffer, _)| buffer.words())
                .collect::<Vec<_>>()
        };
        let before = contents();
        for (index, &argument) in arguments.iter().enumerate() {
            let mut spoiled = arguments.clone();
            spoiled[index] = match argument {
                Argument::Choice(first, letters, _) => Argument::Choice(first, letters, b'?'),
                // No leading dimension or increment may be 0, and no dimension negative.
                Argument::Int(_)
                    if index > 0 && matches!(arguments[index - 1], Argument::Array(_)) =>
                {
                    Argument::Int(0)
                }
                Argument::Int(_) => Argument::Int(-1),
                _ => continue,
            };
            let is_wide = random.below(2) == 0;
            // SAFETY: the routine is to refuse.
            unsafe { Call::new(&problem.name, interface, is_wide, true, &spoiled).run::<()>() };
            let [(name, number, cblas_place, bits)] = &REFUSED.take()[..] else {
                panic!("{} took {spoiled:?}", problem.name);
            };
            assert_eq!(
                (name, *bits),
                (&problem.name, if is_wide { 64 } else { 32 })
            );
            let (place, context) = (
                index as i32 + 1,
                format!("{name} {interface:?} {spoiled:?}"),
            );
            assert_eq!(
                *cblas_place,
                if interface == Interface::Fortran {
                    0
                } else {
                    place + 1
                },
                "{context}"
            );
            match (interface, argument) {
                (Interface::ColumnMajor | Interface::RowMajor, Argument::Choice(..)) => {
                    assert_eq!(*number, 0)
                }
                (Interface::RowMajor, _) => assert_ne!(*number, 0),
                _ => assert_eq!(*number, place, "{context}"),
            }
            assert!(contents() == before, "{context}");
        }
    });
}

#[test]
fn a_zero_alpha_reads_no_operand() {
    each_problem(|problem, random, interface| {
        let Placed {
            mut arguments,
            buffers,
        } = problem.place(random, interface);
        let Some(Argument::Scalar(_, alpha)) = arguments
            .iter_mut()
            .find(|it| matches!(it, Argument::Scalar(..)))
        else {
            return;
        };
        *alpha = ZERO;
        let output = buffers.last().unwrap().0.start;
        for argument in &mut arguments {
            if matches!(argument, Argument::Array(array) if *array != output) {
                *argument = Argument::Array(std::ptr::null_mut());
            }
        }
        // SAFETY: the routine is not to read through the null pointers, and would crash if it did.
        unsafe { Call::new(&problem.name, interface, false, true, &arguments).run::<()>() };
        assert_eq!(REFUSED.take(), []);
    });
}
