//! Datatypes and operations that are made on first use, from any thread, and last as long as MPI.
//!
//! This serves `reproblas`, and is no part of the stable interface.
#![allow(
    unsafe_code,
    reason = "the mpi crate has no handles that last until Finalize"
)]

use std::ffi::{c_int, c_void};
use std::mem::ManuallyDrop;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Mutex, OnceLock, PoisonError};
use std::{iter, ptr};

use mpi::datatype::{DatatypeRef, UserDatatype};
use mpi::ffi::{self, MPI_Comm, MPI_Datatype, MPI_Op};
use mpi::raw::{AsRaw, FromRaw};

/// Why MPI can't be called.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NotRunning {
    /// Nobody has initialised it yet.
    BeforeInit,
    /// It has been finalised.
    AfterFinalize,
}

/// Shows that MPI was running when it was last asked.
#[derive(Clone, Copy, Debug)]
pub struct Running(());

impl Running {
    /// For a callback, inside a call that has asked already.
    ///
    /// # Safety
    /// MPI is running.
    #[inline]
    #[must_use]
    pub unsafe fn assume() -> Self {
        Self(())
    }
}

/// Whether the program is known to use MPI Sessions, under which `MPI_Initialized` stays false.
static SESSIONS: AtomicBool = AtomicBool::new(false);
/// Whether Finalize has gone so far as to free handles.
static FREED: AtomicBool = AtomicBool::new(false);

/// Takes MPI to be running from now on, unless it has been finalised.
pub fn use_sessions() {
    SESSIONS.fetch_or(!mpi::is_finalized(), Ordering::Relaxed);
}

/// Checks that MPI can be called, whoever initialised it.
///
/// # Errors
/// Before Init and after Finalize, unless the program uses Sessions.
#[inline]
pub fn running() -> Result<Running, NotRunning> {
    match SESSIONS.load(Ordering::Relaxed) {
        true => Ok(Running(())),
        false => world_running(),
    }
}

/// Checks that `comm` can be used.
///
/// # Errors
/// Before Init and after Finalize, unless it is a session's.
#[inline]
pub fn running_on(comm: MPI_Comm) -> Result<Running, NotRunning> {
    world_running().or_else(|cause| {
        // SAFETY: these are constants.
        let predefined = unsafe {
            [
                ffi::RSMPI_COMM_WORLD,
                ffi::RSMPI_COMM_SELF,
                ffi::RSMPI_COMM_NULL,
            ]
        };
        if predefined.contains(&comm) {
            return Err(cause);
        }
        // Before Init, only a session can have made it.
        use_sessions();
        running()
    })
}

#[inline]
fn world_running() -> Result<Running, NotRunning> {
    if !mpi::is_initialized() {
        Err(NotRunning::BeforeInit)
    } else if mpi::is_finalized() || FREED.load(Ordering::Acquire) {
        Err(NotRunning::AfterFinalize)
    } else {
        Ok(Running(()))
    }
}

/// `MPI_User_function`: merges `*len` elements of the first buffer into the second.
pub type UserFunction =
    unsafe extern "C" fn(*mut c_void, *mut c_void, len: *mut c_int, *mut MPI_Datatype);

/// One datatype for each key, and one commutative operation on them all.
///
/// Look-ups take no lock, so the operation's function can make them while MPI holds its own.
pub struct Handles<K> {
    function: UserFunction,
    operation: OnceLock<Shared<MPI_Op>>,
    datatypes: Link<K>,
    /// Held while a handle is made or freed.
    writing: Mutex<()>,
}

/// A list that only grows. A program uses a handful of datatypes, so a search is a few steps.
type Link<K> = OnceLock<Box<Node<K>>>;

struct Node<K> {
    key: K,
    datatype: Shared<MPI_Datatype>,
    next: Link<K>,
}

/// A datatype or operation handle, which in Open MPI is a pointer.
struct Shared<H>(H);

// SAFETY: a handle is a name that is valid in the whole process, and only MPI looks behind it.
unsafe impl<H> Send for Shared<H> {}
// SAFETY: as for `Send`.
unsafe impl<H> Sync for Shared<H> {}

impl<K: Copy + Eq + Send + Sync> Handles<K> {
    /// An empty cache, whose operation will call `function`.
    pub const fn new(function: UserFunction) -> Self {
        Self {
            function,
            operation: OnceLock::new(),
            datatypes: OnceLock::new(),
            writing: Mutex::new(()),
        }
    }

    /// The operation.
    #[inline]
    pub fn operation(&'static self, _: Running) -> MPI_Op {
        self.operation.get().map_or_else(|| self.open(), |op| op.0)
    }

    /// The datatype for `key`. The first call for each key runs `make`.
    #[inline]
    pub fn datatype(
        &'static self,
        running: Running,
        key: K,
        make: impl FnOnce() -> UserDatatype,
    ) -> DatatypeRef<'static> {
        self.operation(running);
        let node = match self.nodes().find(|node| node.key == key) {
            Some(node) => node,
            None => self.append(key, make),
        };
        // SAFETY: the datatype is committed, and lasts as long as MPI does.
        unsafe { DatatypeRef::from_raw(node.datatype.0) }
    }

    /// The key that `datatype` was made for, if it was made here.
    #[inline]
    pub fn key_of(&self, datatype: MPI_Datatype) -> Option<K> {
        let node = self.nodes().find(|node| node.datatype.0 == datatype)?;
        Some(node.key)
    }

    fn nodes(&self) -> impl Iterator<Item = &Node<K>> {
        iter::successors(self.datatypes.get(), |node| node.next.get()).map(|node| &**node)
    }

    #[cold]
    fn append(&self, key: K, make: impl FnOnce() -> UserDatatype) -> &Node<K> {
        let _guard = self.writing.lock().unwrap_or_else(PoisonError::into_inner);
        let mut link = &self.datatypes;
        while let Some(node) = link.get() {
            if node.key == key {
                return node;
            }
            link = &node.next;
        }
        link.get_or_init(|| {
            Box::new(Node {
                key,
                datatype: Shared(ManuallyDrop::new(make()).as_raw()),
                next: OnceLock::new(),
            })
        })
    }

    /// Makes the operation, and asks Finalize to free everything, or MPICH would warn of leaks.
    ///
    /// The usual hook, an attribute of `MPI_COMM_SELF`, comes too soon: the user's own may run
    /// after ours, and reduce. MPICH deletes the attributes of `MPI_COMM_WORLD` after all of those.
    /// Open MPI never does, and doesn't warn either.
    #[cold]
    fn open(&'static self) -> MPI_Op {
        let _guard = self.writing.lock().unwrap_or_else(PoisonError::into_inner);
        // SAFETY: MPI is running, the callbacks have the standard's signatures, and the attribute
        // is a static `Self`, as `close` expects.
        let operation = self.operation.get_or_init(|| unsafe {
            if world_running().is_ok() {
                let mut key = 0;
                let (copy, delete) = (Some(never_copy as _), Some(Self::close as _));
                ffi::MPI_Comm_create_keyval(copy, delete, &mut key, ptr::null_mut());
                let this = ptr::from_ref(self).cast_mut().cast();
                ffi::MPI_Comm_set_attr(ffi::RSMPI_COMM_WORLD, key, this);
                // The attribute keeps the key alive.
                ffi::MPI_Comm_free_keyval(&mut key);
            }
            let mut operation = ffi::RSMPI_SUM;
            let code = ffi::MPI_Op_create(Some(self.function), 1, &mut operation);
            assert_eq!(code, SUCCESS, "MPI_Op_create failed");
            Shared(operation)
        });
        operation.0
    }

    unsafe extern "C" fn close(_: MPI_Comm, _: c_int, this: *mut c_void, _: *mut c_void) -> c_int {
        // A session may outlast the world, and still need the handles.
        if mpi::is_finalized() || SESSIONS.load(Ordering::Relaxed) {
            return SUCCESS;
        }
        // SAFETY: `open` set the attribute to a static `Self`.
        let this = unsafe { &*this.cast::<Self>() };
        let _guard = this.writing.lock().unwrap_or_else(PoisonError::into_inner);
        FREED.store(true, Ordering::Release);
        for mut datatype in this.nodes().map(|node| node.datatype.0) {
            // SAFETY: MPI runs until this callback has returned, and calls it only once.
            unsafe { ffi::MPI_Type_free(&mut datatype) };
        }
        if let Some(&Shared(mut operation)) = this.operation.get() {
            // SAFETY: as above.
            unsafe { ffi::MPI_Op_free(&mut operation) };
        }
        SUCCESS
    }
}

pub(crate) const SUCCESS: c_int = ffi::MPI_SUCCESS as c_int;

/// Keeps an attribute off its communicator's duplicates. Open MPI refuses a null callback.
pub(crate) unsafe extern "C" fn never_copy(
    _: MPI_Comm,
    _: c_int,
    _: *mut c_void,
    _: *mut c_void,
    _: *mut c_void,
    copied: *mut c_int,
) -> c_int {
    // SAFETY: MPI passes the address of its flag.
    unsafe { *copied = 0 };
    SUCCESS
}
