/* Usage: lifetime cached | first | session, on two ranks.
 *
 * Reduces in a hook that MPI_Finalize runs, with handles from before it or new ones; or under MPI
 * Sessions, with no MPI_Init. */
#include <binned.h>
#include <binnedMPI.h>
#include <mpi.h>
#include <stdio.h>
#include <string.h>

static MPI_Datatype datatype = MPI_DATATYPE_NULL;
static MPI_Op add;
static double total;

static void get_handles(void) { datatype = binnedMPI_DOUBLE_BINNED(3), add = binnedMPI_DBDBADD(3); }

static void reduce(MPI_Comm comm) {
  double state[6];
  if (datatype == MPI_DATATYPE_NULL) get_handles();
  binned_dbdconv(3, 1.5, state);
  MPI_Allreduce(MPI_IN_PLACE, state, 1, datatype, add, comm);
  total = binned_ddbconv(3, state);
}

static int hook(MPI_Comm self, int key, void *value, void *extra) {
  (void)self, (void)key, (void)value, (void)extra;
  reduce(MPI_COMM_WORLD);
  return MPI_SUCCESS;
}

int main(int argc, char **argv) {
  if (!strcmp(argv[1], "session")) {
#ifdef MPI_SESSION_NULL
    MPI_Session session;
    MPI_Group group;
    MPI_Comm comm;
    MPI_Session_init(MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &session);
    MPI_Group_from_session_pset(session, "mpi://WORLD", &group);
    MPI_Comm_create_from_group(group, "test", MPI_INFO_NULL, MPI_ERRORS_ARE_FATAL, &comm);
    reduce(comm);
    MPI_Group_free(&group);
    MPI_Comm_free(&comm);
    MPI_Session_finalize(&session);
#else
    puts("Not run: this MPI has no Sessions");
    return 0;
#endif
  } else {
    int key;
    MPI_Init(&argc, &argv);
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, hook, &key, NULL);
    MPI_Comm_set_attr(MPI_COMM_SELF, key, NULL);
    if (!strcmp(argv[1], "cached")) get_handles();
    MPI_Finalize();
  }
  return total != 3;
}
