#include "elf.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static const void *at_offset(const struct elf *elf, size_t offset, size_t size) {
    return offset <= elf->size && size <= elf->size - offset ? elf->bytes + offset : NULL;
}

const Elf64_Phdr *elf_segment(const struct elf *elf, uintptr_t address) {
    for (const Elf64_Phdr *segment = elf->segments; segment < elf->segments + elf->segment_count; segment++)
        if (segment->p_type == PT_LOAD && address - segment->p_vaddr < segment->p_filesz) return segment;
    return NULL;
}

static const void *at_address(const struct elf *elf, uintptr_t address) {
    const Elf64_Phdr *segment = elf_segment(elf, address);
    if (!segment || !at_offset(elf, segment->p_offset, segment->p_filesz)) return NULL;
    return elf->bytes + segment->p_offset + (address - segment->p_vaddr);
}

/* GNU's hash table is four counts, a Bloom filter, the buckets, and a chain with a word for each
 * symbol from the `FIRST_HASHED`. The last word of a bucket is odd. */
enum { BUCKET_COUNT, FIRST_HASHED, FILTER_WORDS };

static const uint32_t *buckets(const uint32_t *table) { return table + 4 + 2 * table[FILTER_WORDS]; }

static uint32_t chain(const uint32_t *table, size_t symbol) {
    return buckets(table)[table[BUCKET_COUNT] + symbol - table[FIRST_HASHED]];
}

static size_t count_symbols(const uint32_t *table) {
    size_t last = 0;
    for (size_t i = 0; i < table[BUCKET_COUNT]; i++)
        if (buckets(table)[i] > last) last = buckets(table)[i];
    if (last == 0) return table[FIRST_HASHED];
    while (chain(table, last) % 2 == 0) last++;
    return last + 1;
}

static const Elf64_Shdr *sections(const struct elf *elf, size_t *count) {
    const Elf64_Ehdr *header = (const void *)elf->bytes;
    const Elf64_Shdr *all = at_offset(elf, header->e_shoff, header->e_shnum * sizeof *all);
    *count = all && header->e_shstrndx < header->e_shnum ? header->e_shnum : 0;
    return all;
}

static bool parse(struct elf *elf) {
    const Elf64_Ehdr *header = at_offset(elf, 0, sizeof *header);
    if (!header || memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 || header->e_ident[EI_CLASS] != ELFCLASS64 ||
        header->e_machine != MACHINE)
        return false;
    elf->segments = at_offset(elf, header->e_phoff, header->e_phnum * sizeof *elf->segments);
    elf->segment_count = elf->segments ? header->e_phnum : 0;

    const Elf64_Dyn *entry = NULL;
    for (size_t i = 0; i < elf->segment_count; i++)
        if (elf->segments[i].p_type == PT_DYNAMIC)
            entry = at_address(elf, elf->dynamic_address = elf->segments[i].p_vaddr);
    const uint32_t *old_hash = NULL;
    for (; entry && entry->d_tag != DT_NULL; entry++) {
        uintptr_t address = entry->d_un.d_ptr;
        if (entry->d_tag == DT_SYMTAB) elf->symbols = at_address(elf, elf->symbols_address = address);
        if (entry->d_tag == DT_STRTAB) elf->names = at_address(elf, address);
        if (entry->d_tag == DT_GNU_HASH) elf->gnu_hash = at_address(elf, address);
        if (entry->d_tag == DT_HASH) old_hash = at_address(elf, address);
    }
    elf->symbol_count = old_hash ? old_hash[1] : elf->gnu_hash ? count_symbols(elf->gnu_hash) : 0;

    /* The table of an object that defines nothing does not count what it needs. */
    size_t count;
    for (const Elf64_Shdr *section = sections(elf, &count); count--; section++)
        if (section->sh_type == SHT_DYNSYM) elf->symbol_count = section->sh_size / sizeof(Elf64_Sym);
    return elf->symbols && elf->names;
}

bool elf_open(struct elf *elf, const char *path) {
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0) return false;
    struct stat status;
    void *bytes = fstat(file, &status) ? MAP_FAILED : mmap(NULL, status.st_size, PROT_READ, MAP_PRIVATE, file, 0);
    close(file);
    if (bytes == MAP_FAILED) return false;
    *elf = (struct elf){.bytes = bytes, .size = status.st_size};
    if (parse(elf)) return true;
    elf_close(elf);
    return false;
}

void elf_close(struct elf *elf) { munmap((void *)elf->bytes, elf->size); }

static bool defines(const struct elf *elf, size_t symbol, const char *name) {
    return elf->symbols[symbol].st_shndx != SHN_UNDEF && strcmp(elf->names + elf->symbols[symbol].st_name, name) == 0;
}

const Elf64_Sym *elf_definition(const struct elf *elf, const char *name) {
    const uint32_t *table = elf->gnu_hash;
    if (!table || table[BUCKET_COUNT] == 0) {
        for (size_t i = 0; i < elf->symbol_count; i++)
            if (defines(elf, i, name)) return elf->symbols + i;
        return NULL;
    }
    uint32_t hash = 5381;
    for (const char *letter = name; *letter; letter++) hash = hash * 33 + (unsigned char)*letter;
    for (size_t i = buckets(table)[hash % table[BUCKET_COUNT]]; i != 0; i++) {
        if ((chain(table, i) | 1) == (hash | 1) && defines(elf, i, name)) return elf->symbols + i;
        if (chain(table, i) % 2) break;
    }
    return NULL;
}

const char *elf_need(const struct elf *elf, size_t index) {
    const Elf64_Sym *symbol = elf->symbols + index;
    bool is_needed = symbol->st_shndx == SHN_UNDEF && ELF64_ST_BIND(symbol->st_info) == STB_GLOBAL;
    return is_needed ? elf->names + symbol->st_name : NULL;
}

/* The section .rodata, or the whole file if that has no sections. */
static const char *constants(const struct elf *elf, size_t *size) {
    size_t count;
    const Elf64_Shdr *all = sections(elf, &count);
    *size = count ? 0 : elf->size;
    for (size_t i = 0; i < count; i++) {
        size_t names = all[((const Elf64_Ehdr *)elf->bytes)->e_shstrndx].sh_offset;
        const char *name = at_offset(elf, names + all[i].sh_name, sizeof ".rodata");
        const char *start = at_offset(elf, all[i].sh_offset, all[i].sh_size);
        if (name && start && memcmp(name, ".rodata", sizeof ".rodata") == 0) {
            *size = all[i].sh_size;
            return start;
        }
    }
    return elf->bytes;
}

enum { WORD = 8, SLOT_BITS = 13 };

static size_t slot(const char *bytes) {
    uint64_t word;
    memcpy(&word, bytes, WORD);
    return word * 0x9e3779b97f4a7c15 >> (64 - SLOT_BITS);
}

/* Every library that a program loads is searched, so it takes one pass, a word at a time. Wherever a
 * text of 15 bytes starts, it covers a whole word, and that is one of its first eight. */
unsigned elf_texts(const struct elf *elf, const char *const texts[], size_t count) {
    bool is_suspect[1 << SLOT_BITS] = {false};
    for (size_t i = 0; i < count; i++)
        for (size_t shift = 0; shift < WORD; shift++) is_suspect[slot(texts[i] + shift)] = true;

    size_t size;
    const char *bytes = constants(elf, &size);
    unsigned found = 0;
    for (size_t at = 0; at + WORD <= size; at += WORD) {
        if (!is_suspect[slot(bytes + at)]) continue;
        for (size_t start = at < WORD ? 0 : at - WORD + 1; start <= at; start++)
            for (size_t i = 0; i < count; i++)
                if (bytes[start] == texts[i][0] && strlen(texts[i]) <= size - start &&
                    memcmp(bytes + start, texts[i], strlen(texts[i])) == 0)
                    found |= 1u << i;
    }
    return found;
}

bool elf_has_text(const struct elf *elf, const char *text) {
    size_t size;
    const char *bytes = constants(elf, &size);
    return memmem(bytes, size, text, strlen(text));
}
