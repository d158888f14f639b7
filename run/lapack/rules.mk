# The core, which is our BLAS with Netlib's LAPACK and LAPACKE for each width of integer, and its facades.

NETLIB := $(SOURCES)/netlib-src/source

# The vectoriser fuses complex products, whatever -ffp-contract says.
LAPACK_FLAGS := $(LAPACK_LEVEL) -fPIC -frecursive -ffp-contract=off -fno-tree-vectorize -w -pipe
LAPACK_FLAGS_64 := -fdefault-integer-8

# The handlers are ours. The rest need XBLAS or the testers' matrices, which Debian's lacks too.
LEFT_OUT := %/xerbla.f %/xerbla_array.f %svxx.f %rfsx.f %rfsx_extended.f
MODULES := la_constants la_xisnan
vpath %.f $(NETLIB)/SRC $(NETLIB)/SRC/DEPRECATED $(NETLIB)/INSTALL
vpath %.F $(NETLIB)/SRC
vpath %.f90 $(NETLIB)/SRC
vpath %.F90 $(NETLIB)/SRC
ROUTINES := ilaver slamch dlamch sroundup_lwork droundup_lwork $(sort $(basename $(notdir \
	$(filter-out $(LEFT_OUT),$(wildcard $(NETLIB)/SRC/*.[fF] $(NETLIB)/SRC/*.[fF]90 $(NETLIB)/SRC/DEPRECATED/*.f)))))

define compile_lapack
$(BUILD)/lapack$(1)/%.o: %.$(2)
	@mkdir -p $$(@D)
	$(FC) $(LAPACK_FLAGS) $(LAPACK_FLAGS_$(1)) -J $$(@D) -c $$< -o $$@
endef
$(foreach bits,32 64,$(foreach suffix,f F f90 F90,$(eval $(call compile_lapack,$(bits),$(suffix)))))

define order_lapack
$(BUILD)/lapack$(1)/la_xisnan.o: $(BUILD)/lapack$(1)/la_constants.o
$(patsubst %,$(BUILD)/lapack$(1)/%.o,$(filter %lartg %lassq,$(ROUTINES))): $(MODULES:%=$(BUILD)/lapack$(1)/%.o)
$(BUILD)/lapack$(1).a: $(ROUTINES:%=$(BUILD)/lapack$(1)/%.o)
	rm -f $$@ && $(AR) rcS $$@ $$^
endef
$(foreach bits,32 64,$(eval $(call order_lapack,$(bits))))

# LAPACKE only checks and transposes. As one file it takes seconds, and minutes as its thousands.
LAPACKE_LEFT_OUT := $(foreach name,svxx rfsx lagge laghe lagsy latms,%$(name).c %$(name)_work.c)
LAPACKE_FLAGS := -fPIC -ffp-contract=off -w -DLAPACK_HEADER_INCLUDED -I$(BUILD)/lapacke -I$(NETLIB)/LAPACKE/include -I.
LAPACKE_FLAGS_64 := -DLAPACK_ILP64

$(BUILD)/lapacke/%.c:
	@mkdir -p $(@D)
	echo '#define LAPACK_GLOBAL(name, NAME) name##_' >$(@D)/lapacke_mangling.h
	$(file >$(BUILD)/lapacke-$*,$(filter-out $(LAPACKE_LEFT_OUT),$(sort $(wildcard $(NETLIB)/LAPACKE/$*/*.c))))
	xargs printf '#include "%s"\n' <$(BUILD)/lapacke-$* >$@

$(BUILD)/lapacke/src%.o: $(BUILD)/lapacke/src.c
	$(CC) -O0 $(LAPACKE_FLAGS) $(LAPACKE_FLAGS_$*) -c $< -o $@

$(BUILD)/lapacke/utils%.o: $(BUILD)/lapacke/utils.c
	$(CC) -O2 $(LAPACKE_FLAGS) $(LAPACKE_FLAGS_$*) -c $< -o $@

$(BUILD)/merged%.o: $(BUILD)/lapack%.a $(BUILD)/lapacke/src%.o $(BUILD)/lapacke/utils%.o run/lapack/merge
	run/lapack/merge $* $@ $(filter %.a %.o,$^)

# The workers outlive a dlclose, so their code must.
$(LIB)/libreproblas-run-core.so: $(BUILD)/merged32.o $(BUILD)/merged64.o $(BUILD)/lapack/core.o $(BUILD)/lapack/gfortran.o $(BLAS)
	@mkdir -p $(@D)
	echo '{ global: reproblas_blas_*; local: *; };' >$(BUILD)/core.map
	$(READELF) -sW $(BLAS) | awk '$$5 == "GLOBAL" && $$7 != "UND" && $$8 ~ /^reproblas_blas_/ { print "EXTERN(" $$8 ")" }' >$(BUILD)/core.ld
	$(CC) $(SHARED) $(BUILD)/core.ld $^ -Wl,--version-script=$(BUILD)/core.map,-Bsymbolic,-z,nodelete -lm

# Netlib and OpenBLAS differ in the suffix of a C name. run/audit/known.c chooses among these.
SPELLINGS_suffix64 := 64:%_64_:%64_ 64:%_64_:%_64
SPELLINGS_plain32 := 32:%_:% $(SPELLINGS_suffix64)
SPELLINGS_plain64 := 64:%_:% $(SPELLINGS_suffix64)
SPELLINGS_scipy32 := 32:scipy_%_:scipy_%
SPELLINGS_scipy64 := 64:scipy_%_64_:scipy_%64_
FACADES := $(patsubst %,$(LIB)/libopenblas.reproblas-run-%.so,plain32 plain64 suffix64 scipy32 scipy64)

$(FACADES): $(LIB)/libopenblas.reproblas-run-%.so: $(LIB)/libreproblas-run-core.so run/lapack/link run/lapack/facade.c blas/errors.c
	run/lapack/link $< $@ $(SPELLINGS_$*)
