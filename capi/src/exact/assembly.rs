//! `reproblas_exact_assembly`: a handle to a plan, in one process or over ranks.

use std::cell::RefCell;
use std::ffi::c_void;
use std::ptr;

use reproblas::exact::__engine::{Components, LocalPlan, Shape, Targets, Threads};
use reproblas::protocol::assembly::{Assembly, Part};

use crate::bridge::{Caller, Name, Ranks};
use crate::call::{Call, export};
use crate::element::Word;
use crate::link::{Link, Mesh, NewAssembly};
use crate::neighbours::Linked;
use crate::ranks::enter;

/// `reproblas_exact_team`.
type Team = unsafe extern "C" fn(work: unsafe extern "C" fn(*mut c_void), context: *mut c_void);

/// What a handle points to.
pub(crate) struct Plan {
    kind: Kind,
    shape: Shape,
    team: Option<Team>,
    /// As in [`Mesh`].
    pub(crate) corners: usize,
}

#[expect(clippy::large_enum_variant, reason = "a plan is boxed")]
enum Kind {
    Local(LocalPlan),
    Global(RefCell<Assembly>, Link, Caller),
}

impl Drop for Plan {
    fn drop(&mut self) {
        if let Kind::Global(_, link, _) = &self.kind {
            // SAFETY: the link is this plan's own.
            unsafe { (link.close)(link) };
        }
    }
}

/// Evaluates an expression with the mesh's targets as a slice of their type.
macro_rules! with_targets {
    ($call:expr, $mesh:expr, $targets:ident => $expression:expr) => {{
        let (terms, first) = ($call.size("nterms", $mesh.terms), $mesh.targets);
        if $mesh.is_wide {
            let $targets = $call.slice("targets", terms, first.cast::<i64>());
            $expression
        } else {
            let $targets = $call.slice("targets", terms, first.cast::<i32>());
            $expression
        }
    }};
}

impl Plan {
    fn handle(kind: Kind, shape: Shape, mesh: &Mesh) -> *mut Self {
        Box::into_raw(Box::new(Self {
            kind,
            shape,
            team: None,
            corners: mesh.corners,
        }))
    }

    /// The mesh's targets must be readable, or null.
    pub(crate) unsafe fn local(call: Call, mesh: &Mesh) -> *mut Self {
        let nodes = call.size("nodes", mesh.nodes);
        // SAFETY: the caller's promise.
        let targets =
            unsafe { with_targets!(call, mesh, all => Targets::new(nodes, all, mesh.first)) };
        let plan = LocalPlan::new(&call.or_refuse(targets));
        let shape = plan.shape();
        Self::handle(Kind::Local(plan), shape, mesh)
    }

    /// Writes the sums of what `describe` makes of the arguments. Over ranks, whatever refuses the
    /// call ends the whole job.
    pub(crate) fn sum(
        &self,
        call: Call,
        describe: impl FnOnce(Shape, &mut dyn FnMut(Result<Components<'_>, String>)),
    ) {
        let team = |mut work: &(dyn Fn() + Sync)| {
            unsafe extern "C" fn run(work: *mut c_void) {
                // SAFETY: a team passes on the context that it is given.
                unsafe { (*work.cast::<&(dyn Fn() + Sync)>())() }
            }
            // SAFETY: the header says what a team must do.
            (self.team).inspect(|team| unsafe { team(run, (&raw mut work).cast()) });
        };
        let threads = self.team.map_or(Threads::One, |_| Threads::Team(&team));
        match &self.kind {
            Kind::Local(plan) => describe(self.shape, &mut |components| {
                plan.sum(&mut call.or_refuse(components), threads);
            }),
            Kind::Global(plan, link, maker) => {
                let function = Name::new(call.0);
                let caller = &Caller { function, ..*maker };
                enter(caller, |_| {
                    describe(self.shape, &mut |components| {
                        (plan.borrow_mut()).sum(&Linked(link, caller), components, threads);
                    });
                });
            }
        }
    }
}

#[unsafe(export_name = "reproblas_bridge_assembly_1")]
static NEW_ASSEMBLY: NewAssembly = global;

unsafe extern "C" fn global(ranks: &Ranks, link: Link, mesh: &Mesh) -> *mut c_void {
    enter(&ranks.caller, |call| {
        // SAFETY: the header says what each pointer must point to.
        let part = unsafe {
            let ids = call.slice("ids", call.size("nodes", mesh.nodes), mesh.ids);
            with_targets!(call, mesh, targets => Part::new(ids, targets, mesh.first))
        };
        let linked = Linked(&link, &ranks.caller);
        let plan = call.or_refuse(Assembly::new(ranks, &linked, || linked.open(), part));
        let shape = plan.shape();
        Plan::handle(Kind::Global(plan.into(), link, ranks.caller), shape, mesh).cast()
    })
}

/// Refuses arrays of sums that overlap each other, or one of terms. Each has its length beside it.
fn check_apart<T>(call: Call, (n, terms): (usize, &[*const T]), (m, sums): (usize, &[*mut T])) {
    let overlap = |a: *const T, len: usize, b: *const T| {
        let (a, b) = (
            call.column("terms", len, a, 1).span(),
            call.column("sums", m, b, 1).span(),
        );
        a.start.max(b.start) < a.end.min(b.end)
    };
    for (i, &array) in sums.iter().enumerate() {
        if terms.iter().any(|&terms| overlap(terms, n, array)) {
            call.refuse(format_args!("sums overlaps terms"));
        } else if sums[..i].iter().any(|&other| overlap(other, m, array)) {
            call.refuse(format_args!("two arrays of sums overlap"));
        }
    }
}

/// The pointers must be as the header says.
unsafe fn sum<T: Word>(
    call: Call,
    plan: *const Plan,
    count: usize,
    terms: (usize, *const T),
    out: (usize, *mut T),
) {
    // SAFETY: the caller's promise, and the arrays are found to be apart.
    unsafe {
        (*call.aligned("plan", plan)).sum(call, |shape, run| {
            let count = call.size("components", count);
            let len = |name, rows| {
                call.size(name, rows)
                    .saturating_mul(count)
                    .min(isize::MAX as usize)
            };
            let (n, m) = (len("nterms", terms.0), len("nodes", out.0));
            check_apart(call, (n, &[terms.1]), (m, &[out.1]));
            let (terms, sums) = (
                call.slice("terms", n, terms.1),
                call.slice_mut("sums", m, out.1),
            );
            run(Components::interleaved(shape, count, terms, sums));
        });
    }
}

/// The pointers must be as the header says.
unsafe fn sum_arrays<T: Word>(
    call: Call,
    plan: *const Plan,
    count: usize,
    (n, terms): (usize, *const *const T),
    (m, out): (usize, *const *mut T),
) {
    // SAFETY: the caller's promise, and the arrays are found to be apart.
    unsafe {
        (*call.aligned("plan", plan)).sum(call, |shape, run| {
            let [count, n, m] = [("components", count), ("nterms", n), ("nodes", m)]
                .map(|(name, it)| call.size(name, it));
            let (terms, out) = (
                call.slice("terms", count, terms),
                call.slice("sums", count, out),
            );
            check_apart(call, (n, terms), (m, out));
            let terms = Vec::from_iter(terms.iter().map(|&first| call.slice("terms", n, first)));
            let mut out = Vec::from_iter(out.iter().map(|&first| call.slice_mut("sums", m, first)));
            run(Components::arrays(shape, &terms, &mut out));
        });
    }
}

fn mesh<I>(nodes: usize, terms: usize, targets: *const I) -> Mesh {
    Mesh {
        nodes,
        ids: ptr::null(),
        terms,
        targets: targets.cast(),
        is_wide: size_of::<I>() == 8,
        first: 0,
        corners: 0,
    }
}

export! {
    [reproblas_exact_assembly_new]
    fn(nodes: usize, terms: usize, targets: *const i32) -> *mut Plan {
        Plan::local(CALL, &mesh(nodes, terms, targets))
    }

    [reproblas_exact_assembly_new_64]
    fn(nodes: usize, terms: usize, targets: *const i64) -> *mut Plan {
        Plan::local(CALL, &mesh(nodes, terms, targets))
    }

    [reproblas_exact_assembly_free]
    fn(plan: *mut Plan) {
        if !plan.is_null() {
            drop(Box::from_raw(plan));
        }
    }

    [reproblas_exact_assembly_set_team]
    fn(plan: *mut Plan, team: Option<Team>) {
        (*CALL.aligned("plan", plan)).team = team;
    }

    [reproblas_exact_assembly_dsum: f64, reproblas_exact_assembly_ssum: f32]
    fn(plan: *mut Plan, components: usize, n: usize, terms: *const T, m: usize, sums: *mut T) {
        sum(CALL, plan, components, (n, terms), (m, sums));
    }

    [reproblas_exact_assembly_dsum_arrays: f64, reproblas_exact_assembly_ssum_arrays: f32]
    fn(plan: *mut Plan, components: usize, n: usize, terms: *const *const T, m: usize, sums: *const *mut T) {
        sum_arrays(CALL, plan, components, (n, terms), (m, sums));
    }
}
