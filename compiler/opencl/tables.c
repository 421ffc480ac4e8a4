#include "compiler/opencl/tables.h"

#include "compiler/ir/arena.h"
#include "compiler/ir/print.h"

/* Each list ends with a spare row, since C has no empty arrays. */
static void add_lists(GString *text, const struct device_kernel *kernel, unsigned index)
{
    g_string_append_printf(text, "static const struct kernel_argument arguments%u[] = {\n", index);
    for (guint i = 0; i < kernel->arguments->len; i++) {
        struct kernel_argument each = g_array_index(kernel->arguments, struct kernel_argument, i);
        g_string_append_printf(text, "    { %s, %s, %s, %d, %u, %u },\n",
                               print_string_literal(each.name), print_string_literal(each.type),
                               print_string_literal(each.qualifiers), each.kind, each.offset,
                               each.size_bytes);
    }
    g_string_append_printf(text, "    { 0 },\n};\nstatic const struct kernel_site sites%u[] = {\n",
                           index);
    for (guint i = 0; i < kernel->sites->len; i++) {
        struct kernel_site each = g_array_index(kernel->sites, struct kernel_site, i);
        g_string_append_printf(text, "    { %s, %u, %d, %d, %d, %d },\n",
                               print_string_literal(each.file), each.line, each.argument,
                               each.is_write, each.is_retried, each.is_checked);
    }
    g_string_append(text, "    { 0 },\n};\n");
}

static void add_kernel(GString *text, const struct device_kernel *kernel, unsigned index,
                       bool has_code)
{
    const struct kernel_code *code = &kernel->code;
    const struct {
        const char *name;
        uint32_t value;
    } numbers[] = {
        { "line", code->line },
        { "argument_count", kernel->arguments->len },
        { "argument_bytes", code->argument_bytes },
        { "site_count", kernel->sites->len },
        { "required_size[0]", code->required_size[0] },
        { "required_size[1]", code->required_size[1] },
        { "required_size[2]", code->required_size[2] },
        { "local_bytes", code->local_bytes },
        { "private_bytes", code->private_bytes },
        { "table_bytes", code->table_bytes },
        { "dsp_slices", code->dsp_slices },
        { "operation_count", code->operation_count },
        { "fill_clocks", code->fill_clocks },
        { "is_block", code->is_block },
        { "has_barrier", code->has_barrier },
        { "enqueues", code->enqueues },
        { "needs_uniform_groups", code->needs_uniform_groups },
    };
    g_string_append_printf(text,
                           "    {\n        .name = %s,\n        .file = %s,\n        .run = %s,\n"
                           "        .arguments = arguments%u,\n        .sites = sites%u,\n",
                           print_string_literal(code->name), print_string_literal(code->file),
                           has_code ? llvm_name(kernel->entry) : "NULL", index, index);
    for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++)
        g_string_append_printf(text, "        .%s = %u,\n", numbers[i].name, numbers[i].value);
    g_string_append(text, "    },\n");
}

const char *tables_source(const GPtrArray *kernels, const char *digest, const char *source,
                          bool has_code)
{
    g_autoptr(GString) text = g_string_new("#include \"runtime/opencl/image.h\"\n\n");
    FOR_EACH(struct device_kernel, kernel, kernels) {
        if (has_code)
            g_string_append_printf(text, "void %s(struct work_item *, const void *);\n",
                                   llvm_name(kernel->entry));
        add_lists(text, kernel, kernel_at);
    }
    g_string_append(text, "static const struct kernel_code kernels[] = {\n");
    FOR_EACH(struct device_kernel, kernel, kernels)
        add_kernel(text, kernel, kernel_at, has_code);
    g_string_append_printf(text,
                           "    { 0 },\n};\n%sconst struct kernel_image " IMAGE_SYMBOL
                           " = { %d, \"%s\", %s, kernels, %u };\n",
                           source ? "static " : "", IMAGE_VERSION, digest,
                           source ? print_string_literal(source) : "NULL", kernels->len);
    if (source)
        g_string_append(text,
                        "__attribute__((used, retain, section(\"" IMAGE_SECTION "\")))\n"
                        "static const struct kernel_image *const listed = &" IMAGE_SYMBOL ";\n");
    return arena_printf("%s", text->str);
}
