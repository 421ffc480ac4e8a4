#include "compiler/driver/capsule.h"

#include "compiler/driver/process.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

static const char section_name[] = ".weft";

/* The object's fingerprint, path, folder, source, preprocessed text, flags, and is_spe. */
#define CAPSULE_TYPE "(ayayayayayaayb)"
#define CAPSULE_FORMAT "(^&ay^&ay^&ay^&ay^&ay^a&ayb)"

G_DEFINE_AUTOPTR_CLEANUP_FUNC(Elf, elf_end)

static void visit_external_symbols(Elf *elf, symbol_visitor *visit, void *data)
{
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        if (!gelf_getshdr(section, &header) ||
            (header.sh_type != SHT_SYMTAB && header.sh_type != SHT_DYNSYM))
            continue;
        Elf_Data *table = elf_getdata(section, NULL);
        GElf_Sym symbol;
        for (int i = header.sh_info; gelf_getsym(table, i, &symbol); i++) {
            const char *name = elf_strptr(elf, header.sh_link, symbol.st_name);
            if (name)
                visit(name, &symbol, data);
        }
    }
}

static void hash_symbol(const char *name, const GElf_Sym *symbol, void *checksum)
{
    const guchar traits[] = { symbol->st_info, symbol->st_other, symbol->st_shndx == SHN_UNDEF };
    g_checksum_update(checksum, (const guchar *)name, strlen(name) + 1);
    g_checksum_update(checksum, traits, sizeof traits);
}

/* Of all that the object gives to a program: its external symbols and what is loaded. */
static const char *fingerprint(Elf *elf)
{
    g_autoptr(GChecksum) checksum = g_checksum_new(G_CHECKSUM_MD5);
    visit_external_symbols(elf, hash_symbol, checksum);
    size_t names = 0;
    elf_getshdrstrndx(elf, &names);
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        if (!gelf_getshdr(section, &header) || !(header.sh_flags & SHF_ALLOC))
            continue;
        const char *name = elf_strptr(elf, names, header.sh_name);
        g_checksum_update(checksum, (const guchar *)(name ? name : ""), -1);
        Elf_Data *contents = elf_getdata(section, NULL);
        if (contents && contents->d_buf)
            g_checksum_update(checksum, contents->d_buf, contents->d_size);
    }
    return arena_printf("%s %s", WEFT_VERSION, g_checksum_get_string(checksum));
}

/* Returns where in the section the bytes will be. They must last until the file is written. */
static size_t append_to_section(Elf_Scn *section, const void *bytes, size_t length)
{
    GElf_Shdr header;
    size_t offset = gelf_getshdr(section, &header) ? header.sh_size : 0;
    Elf_Data *data = elf_newdata(section);
    *data = (Elf_Data){ .d_buf = (void *)bytes,
                        .d_size = length,
                        .d_type = ELF_T_BYTE,
                        .d_align = 1,
                        .d_version = EV_CURRENT };
    return offset;
}

static bool add_section(Elf *elf, const void *bytes, size_t length)
{
    /* The sections will move, so all must be read first. */
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
        elf_flagdata(elf_getdata(section, NULL), ELF_C_SET, ELF_F_DIRTY);
    size_t names;
    Elf_Scn *section = elf_newscn(elf);
    if (!section || elf_getshdrstrndx(elf, &names) != 0)
        return false;
    append_to_section(section, bytes, length);
    GElf_Shdr header = {
        .sh_name = append_to_section(elf_getscn(elf, names), section_name, sizeof section_name),
        .sh_type = SHT_PROGBITS,
        .sh_flags = SHF_EXCLUDE,
        .sh_addralign = 1,
    };
    elf_flagelf(elf, ELF_C_SET, ELF_F_DIRTY);
    return gelf_update_shdr(section, &header) && elf_update(elf, ELF_C_WRITE) >= 0;
}

void capsule_attach(const char *object_path, const struct capsule *capsule)
{
    elf_version(EV_CURRENT);
    int file = open(object_path, O_RDWR | O_CLOEXEC);
    if (file < 0)
        fail("cannot open %s: %s", object_path, g_strerror(errno));
    g_autoptr(Elf) elf = elf_begin(file, ELF_C_RDWR, NULL);
    if (elf_kind(elf) == ELF_K_ELF) {
        const struct unit *unit = &capsule->unit;
        g_autoptr(GVariant) packed = g_variant_ref_sink(
            g_variant_new(CAPSULE_FORMAT, fingerprint(elf), unit->path, capsule->folder,
                          capsule->source, unit->text, unit->flags->pdata, capsule->is_spe));
        if (!add_section(elf, g_variant_get_data(packed), g_variant_get_size(packed))) {
            unlink(object_path);
            fail("cannot write %s: %s", object_path, elf_errmsg(-1));
        }
    }
    close(file);
}

static Elf *open_in_memory(const void *object, size_t bytes)
{
    elf_version(EV_CURRENT);
    return elf_memory((char *)object, bytes);
}

static Elf_Data *find_capsule(Elf *elf)
{
    size_t names = 0;
    elf_getshdrstrndx(elf, &names);
    GElf_Shdr header;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));)
        if (gelf_getshdr(section, &header) &&
            g_strcmp0(elf_strptr(elf, names, header.sh_name), section_name) == 0)
            return elf_getdata(section, NULL);
    return NULL;
}

struct capsule *capsule_read(const void *object, size_t bytes)
{
    g_autoptr(Elf) elf = open_in_memory(object, bytes);
    Elf_Data *data = find_capsule(elf);
    if (!data || !data->d_buf)
        return NULL;
    /* The strings point into it, so it stays. */
    GVariant *packed =
        g_variant_new_from_data(G_VARIANT_TYPE(CAPSULE_TYPE), arena_copy(data->d_buf, data->d_size),
                                data->d_size, FALSE, NULL, NULL);
    struct capsule *capsule = NEW(struct capsule);
    const char *made_for;
    g_autofree const char **flags = NULL;
    gboolean is_spe;
    g_variant_get(packed, CAPSULE_FORMAT, &made_for, &capsule->unit.path, &capsule->folder,
                  &capsule->source, &capsule->unit.text, &flags, &is_spe);
    if (strcmp(made_for, fingerprint(elf)) != 0)
        return NULL;
    capsule->is_spe = is_spe;
    capsule->unit.length = strlen(capsule->unit.text);
    capsule->unit.flags = words_new();
    words_add_all(capsule->unit.flags, flags);
    return capsule;
}

bool object_visit_symbols(const void *object, size_t bytes, symbol_visitor *visit, void *data)
{
    g_autoptr(Elf) elf = open_in_memory(object, bytes);
    if (elf_kind(elf) != ELF_K_ELF)
        return false;
    visit_external_symbols(elf, visit, data);
    return true;
}
