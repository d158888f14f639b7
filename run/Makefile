# Builds the launcher and its libraries in $(BUILD)/prefix. `run/build` calls it from the repository's
# root, with the sources in $(SOURCES), our static BLAS in $(BLAS), $(VERSION) and $(LAPACK_LEVEL).

CC := $(CROSS)gcc
FC := $(CROSS)gfortran
AR := $(CROSS)ar
READELF := $(CROSS)readelf
NM := $(CROSS)nm
OBJCOPY := $(CROSS)objcopy
OBJDUMP := $(CROSS)objdump
export CC NM OBJCOPY OBJDUMP

PREFIX_DIR := $(BUILD)/prefix
LIB := $(PREFIX_DIR)/lib/reproblas/run
NOTICES := $(PREFIX_DIR)/share/reproblas/run

.DEFAULT_GOAL := all
.DELETE_ON_ERROR:
.SECONDARY:
.PHONY: all

# No flags come from the environment: -march=native or -ffast-math would change the bits.
EXACTLY := -O2 -fPIC -ffp-contract=off -fno-tree-vectorize -fno-math-errno
C_FLAGS := $(EXACTLY) -std=gnu11 -D_GNU_SOURCE -DVERSION='"$(VERSION)"' -fexceptions -Wall -Wextra \
	-Wno-missing-field-initializers
SHARED = -shared -o $@ -Wl,-soname,$(@F),--gc-sections,--strip-debug,--as-needed,-z,defs,-z,noexecstack

include run/lapack/rules.mk

$(BUILD)/%.o: run/%.c $(wildcard run/*/*.h)
	@mkdir -p $(@D)
	$(CC) $(C_FLAGS) $(if $(filter lapack/%,$*),,-fvisibility=hidden) -c $< -o $@

objects = $(patsubst run/%.c,$(BUILD)/%.o,$(sort $(wildcard $(1:%=run/%/*.c))))

# CORE-MATH's functions. The file for expf is binary32/exp/expf.c.
CORE_MATH := $(SOURCES)/core-math-sys/vendor/src
FUNCTIONS := $(filter-out Makefile support,$(notdir $(wildcard $(CORE_MATH)/binary64/*)))
MATH_FLAGS := $(EXACTLY) -O3 -frounding-math -fvisibility=hidden -w -DCORE_MATH_SUPPORT_ERRNO -D'signgam=(*sign_of_gamma())'
MATH_FLAGS_fma := -mfma
VARIANTS := cr $(if $(filter x86_64%,$(shell $(CC) -dumpmachine)),fma)
MATH := $(foreach variant,$(VARIANTS),$(foreach name,$(FUNCTIONS) $(FUNCTIONS:=f),$(BUILD)/math/$(variant)_$(name).o))

define compile_math
$(BUILD)/math/$(1)_$(2).o: $(CORE_MATH)/$(3)/$(2).c
	@mkdir -p $$(@D)
	$$(CC) $$(MATH_FLAGS) $$(MATH_FLAGS_$(1)) -Dcr_$(2)=$(1)_$(2) -c $$< -o $$@
	$$(OBJCOPY) --keep-global-symbol=$(1)_$(2) $$@
endef
$(foreach variant,$(VARIANTS),$(foreach name,$(FUNCTIONS), \
	$(eval $(call compile_math,$(variant),$(name),binary64/$(name))) \
	$(eval $(call compile_math,$(variant),$(name)f,binary32/$(name)))))

$(LIB)/libreproblas-run.so: $(call objects,preload hold) $(MATH)
	@mkdir -p $(@D)
	$(CC) $(SHARED) $^ -Wl,-Bsymbolic-functions,-z,now -lm

$(LIB)/libreproblas-run-audit.so: $(call objects,audit) $(BUILD)/hold/options.o
	@mkdir -p $(@D)
	$(CC) $(SHARED) $^

$(PREFIX_DIR)/bin/reproblas-run: $(BUILD)/launcher.o $(call objects,hold)
	@mkdir -p $(@D)
	$(CC) -o $@ $^

# CORE-MATH's notices head its files.
$(NOTICES)/LICENSE-LAPACK: $(NETLIB)/LICENSE
	@mkdir -p $(@D)
	cp LICENSE-* $(@D)
	cp $(NETLIB)/LAPACKE/LICENSE $(@D)/LICENSE-LAPACKE
	for name in $(FUNCTIONS); do \
		sed -s '/\*\//,$$d' $(CORE_MATH)/binary64/$$name/$$name.c $(CORE_MATH)/binary32/$$name/$${name}f.c || exit; \
	done >$(@D)/LICENSE-CORE-MATH
	cp $< $@

all: $(FACADES) $(LIB)/libreproblas-run.so $(LIB)/libreproblas-run-audit.so $(PREFIX_DIR)/bin/reproblas-run \
	$(NOTICES)/LICENSE-LAPACK
