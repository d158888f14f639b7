/* A program or library as a file: its dynamic symbols and its constants. */

#ifndef AUDIT_ELF_H
#define AUDIT_ELF_H

#include "../hold/hold.h"

#include <stdint.h>

struct elf {
    const char *bytes;
    size_t size;
    const Elf64_Phdr *segments;
    size_t segment_count;
    const Elf64_Sym *symbols;
    size_t symbol_count;
    const char *names;
    const uint32_t *gnu_hash;
    /* Where these are once loaded, from the object's base. */
    uintptr_t symbols_address, dynamic_address;
};

/* Fails unless it is a dynamic object for this machine. */
bool elf_open(struct elf *elf, const char *path);
void elf_close(struct elf *elf);
const Elf64_Sym *elf_definition(const struct elf *elf, const char *name);
/* The name of that symbol if another object must define it, or else NULL. */
const char *elf_need(const struct elf *elf, size_t index);
/* The segment that has this address, or NULL. */
const Elf64_Phdr *elf_segment(const struct elf *elf, uintptr_t address);

/* A bit for each of the `texts` that is among its constants. Each must have 15 characters or more. */
unsigned elf_texts(const struct elf *elf, const char *const texts[], size_t count);
bool elf_has_text(const struct elf *elf, const char *text);

#endif
