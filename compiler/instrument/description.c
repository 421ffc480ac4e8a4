#include "compiler/instrument/description.h"

#include "runtime/sim/abi.h"

#include <limits.h>
#include <string.h>

static bool is_name(const char *text)
{
    return g_regex_match_simple("^[a-z][a-z0-9_.]*$", text, 0, 0);
}

static LLVMValueRef define(LLVMModuleRef module, const char *name, LLVMValueRef value)
{
    LLVMValueRef global = LLVMAddGlobal(module, LLVMTypeOf(value), name);
    LLVMSetInitializer(global, value);
    LLVMSetGlobalConstant(global, true);
    if (!*name)
        LLVMSetLinkage(global, LLVMPrivateLinkage);
    return global;
}

static LLVMValueRef string_or_null(LLVMModuleRef module, const char *text)
{
    LLVMContextRef context = LLVMGetModuleContext(module);
    if (!text)
        return LLVMConstNull(LLVMPointerTypeInContext(context, 0));
    LLVMValueRef string =
        define(module, "", LLVMConstStringInContext2(context, text, strlen(text), false));
    LLVMSetUnnamedAddress(string, LLVMGlobalUnnamedAddr);
    LLVMSetAlignment(string, 1);
    return string;
}

static void define_list(LLVMModuleRef module, const char *name, GPtrArray *rows)
{
    LLVMSetAlignment(
        define(module, name,
               LLVMConstArray2(LLVMTypeOf(rows->pdata[0]), (LLVMValueRef *)rows->pdata, rows->len)),
        sizeof(int64_t));
}

/* The value stands at offset 8, whatever the size of a pointer. */
static LLVMValueRef setting_row(LLVMModuleRef module, const char *name, int64_t value)
{
    LLVMContextRef context = LLVMGetModuleContext(module);
    LLVMTypeRef padding =
        LLVMArrayType2(LLVMInt8TypeInContext(context),
                       sizeof(int64_t) - LLVMPointerSize(LLVMGetModuleDataLayout(module)));
    return LLVMConstStructInContext(
        context,
        VALUES(string_or_null(module, name), LLVMConstNull(padding),
               LLVMConstInt(LLVMInt64TypeInContext(context), value, false)),
        true);
}

static void define_settings(LLVMModuleRef module, GKeyFile *file, int cores)
{
    g_autoptr(GPtrArray) rows = g_ptr_array_new();
    g_ptr_array_add(rows, setting_row(module, "cores", cores));
    g_auto(GStrv) groups = g_key_file_get_groups(file, NULL);
    for (char **group = groups; *group; group++) {
        if (!g_str_has_prefix(*group, "simulator"))
            continue;
        g_auto(GStrv) keys = g_key_file_get_keys(file, *group, NULL, NULL);
        for (char **key = keys; *key; key++) {
            g_autofree char *name = g_strconcat(*group, ".", *key, NULL);
            g_autofree char *text = g_key_file_get_value(file, *group, *key, NULL);
            gint64 number;
            if (is_name(name) && g_ascii_string_to_signed(text, 10, 0, INT64_MAX, &number, NULL))
                g_ptr_array_add(rows, setting_row(module, name, number));
        }
    }
    g_ptr_array_add(rows, setting_row(module, NULL, 0));
    define_list(module, "weftsim_settings", rows);
}

static LLVMValueRef outline_row(LLVMModuleRef module, const struct sim_outline *row)
{
    LLVMContextRef context = LLVMGetModuleContext(module);
    LLVMTypeRef word = LLVMIntPtrTypeInContext(context, LLVMGetModuleDataLayout(module));
    return LLVMConstStructInContext(
        context,
        VALUES(string_or_null(module, row->function), string_or_null(module, row->file),
               LLVMConstInt(word, row->line, false), string_or_null(module, row->callee)),
        false);
}

static void define_outline(LLVMModuleRef module, const GArray *outline)
{
    g_autoptr(GPtrArray) rows = g_ptr_array_new();
    for (guint i = 0; outline && i < outline->len; i++)
        g_ptr_array_add(rows, outline_row(module, &g_array_index(outline, struct sim_outline, i)));
    g_ptr_array_add(rows, outline_row(module, &(struct sim_outline){ 0 }));
    define_list(module, "weftsim_outline", rows);
}

/* The array has a fixed size, so that the prefix moves no address and changes no profile. */
static void define_compiler_path(LLVMModuleRef module, const char *path)
{
    char padded[PATH_MAX] = "";
    g_strlcpy(padded, path, sizeof padded);
    define(module, "weft_opencl_compiler",
           LLVMConstStringInContext2(LLVMGetModuleContext(module), padded, sizeof padded, true));
}

LLVMModuleRef description_module(const struct description *description, LLVMContextRef context,
                                 GError **error)
{
    GKeyFile *file = description->target->file;
    g_autofree char *model = g_key_file_get_string(file, "simulator", "model", NULL);
    if (!model || !is_name(model)) {
        g_set_error(error, G_KEY_FILE_ERROR, G_KEY_FILE_ERROR_KEY_NOT_FOUND,
                    "the target file's [simulator] names no model");
        return NULL;
    }
    bool is_narrow = g_key_file_get_integer(file, "simulator", "pointer_bytes", NULL) == 4;
    LLVMModuleRef module = LLVMModuleCreateWithNameInContext("description", context);
    LLVMSetTarget(module, is_narrow ? "i386-pc-linux-gnu" : "x86_64-pc-linux-gnu");
    LLVMSetDataLayout(module, is_narrow ? "p:32:32" : "p:64:64");
    g_autofree char *symbol = g_strconcat("weftsim_model_", model, NULL);
    define(module, "weftsim_model", LLVMAddGlobal(module, LLVMInt8TypeInContext(context), symbol));
    define_settings(module, file, description->cores);
    define_outline(module, description->outline);
    if (description->compiler_path)
        define_compiler_path(module, description->compiler_path);
    return module;
}

static bool is_power_of_two(int number)
{
    return number > 0 && !(number & (number - 1));
}

bool description_l1(const struct target *target, struct l1_shape *l1, GError **error)
{
    static const char group[] = "simulator.cache";
    int ways = g_key_file_get_integer(target->file, group, "l1_ways", NULL);
    l1->line_bytes = g_key_file_get_integer(target->file, group, "line_bytes", NULL);
    l1->sets = g_key_file_get_integer(target->file, group, "l1_bytes", NULL) / MAX(ways, 1) /
               MAX(l1->line_bytes, 1);
    if (ways > 0 && is_power_of_two(l1->line_bytes) && is_power_of_two(l1->sets) && l1->sets > 1 &&
        l1->sets <= SIM_MAX_L1_SETS)
        return true;
    g_set_error(error, G_KEY_FILE_ERROR, G_KEY_FILE_ERROR_INVALID_VALUE,
                "the target file's [%s] needs powers of two for line_bytes and for the number of "
                "L1 sets, of which there may be 2 to %d",
                group, SIM_MAX_L1_SETS);
    return false;
}
