#include "compiler/instrument/tables.h"

#include "compiler/instrument/spe_layout.h"
#include "runtime/sim/abi.h"

#include <llvm-c/DebugInfo.h>
#include <string.h>

enum table { TABLE_LINES, TABLE_SHARES, TABLE_CALLS, TABLE_GLOBALS, TABLE_FUNCTIONS, TABLES };

/* Where LLVM 19 keeps these among a debug node's operands; the C API has no getters for them. */
enum { SCOPE_PARENT = 1, SUBPROGRAM_NAME = 2, VARIABLE_NAME = 1 };

struct tables {
    LLVMModuleRef module;
    LLVMContextRef context;
    LLVMTypeRef word;
    GPtrArray *rows[TABLES];
    LLVMValueRef lines;        /* stands for the table until its length is known */
    GHashTable *line_by_text;  /* "inlined_at function file line" */
    GHashTable *line_by_place; /* a DILocation */
    GHashTable *strings;
};

struct tables *tables_new(LLVMModuleRef module)
{
    struct tables *tables = g_new0(struct tables, 1);
    tables->module = module;
    tables->context = LLVMGetModuleContext(module);
    tables->word = LLVMIntPtrTypeInContext(tables->context, LLVMGetModuleDataLayout(module));
    for (int i = 0; i < TABLES; i++)
        tables->rows[i] = g_ptr_array_new();
    tables->lines = LLVMAddGlobal(module, tables->word, "weftsim.lines");
    tables->line_by_text = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    tables->line_by_place = g_hash_table_new(NULL, NULL);
    tables->strings = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    return tables;
}

LLVMValueRef tables_word(const struct tables *tables, uint64_t value)
{
    return LLVMConstInt(tables->word, value, false);
}

LLVMValueRef tables_constant(struct tables *tables, LLVMValueRef value)
{
    LLVMValueRef global = LLVMAddGlobal(tables->module, LLVMTypeOf(value), "weftsim.table");
    LLVMSetInitializer(global, value);
    LLVMSetLinkage(global, LLVMPrivateLinkage);
    return global;
}

LLVMValueRef tables_string(struct tables *tables, const char *text)
{
    LLVMValueRef string = g_hash_table_lookup(tables->strings, text);
    if (!string) {
        string = tables_constant(
            tables, LLVMConstStringInContext2(tables->context, text, strlen(text), false));
        LLVMSetGlobalConstant(string, true);
        /* After the program's constants, so that the length of a path moves none of them. */
        LLVMSetSection(string, "weftsim_names");
        g_hash_table_insert(tables->strings, g_strdup(text), string);
    }
    return string;
}

static LLVMValueRef null_pointer(const struct tables *tables)
{
    return LLVMConstNull(LLVMPointerTypeInContext(tables->context, 0));
}

static LLVMValueRef new_row(const struct tables *tables, LLVMValueRef *fields, unsigned count)
{
    return LLVMConstStructInContext(tables->context, fields, count, false);
}

static LLVMValueRef node_operand(const struct tables *tables, LLVMMetadataRef node, unsigned index)
{
    LLVMValueRef value = LLVMMetadataAsValue(tables->context, node);
    g_autofree LLVMValueRef *operands = g_new(LLVMValueRef, LLVMGetMDNodeNumOperands(value));
    LLVMGetMDNodeOperands(value, operands);
    return operands[index];
}

static char *node_text(const struct tables *tables, LLVMMetadataRef node, unsigned index)
{
    LLVMValueRef string = node_operand(tables, node, index);
    unsigned length = 0;
    const char *text = string ? LLVMGetMDString(string, &length) : "";
    return g_strndup(text, length);
}

static char *file_name(LLVMMetadataRef file)
{
    unsigned length = 0;
    const char *name = file ? LLVMDIFileGetFilename(file, &length) : NULL;
    return g_strndup(name ? name : "", length);
}

static LLVMValueRef intern_line(struct tables *tables, LLVMMetadataRef scope, unsigned number,
                                LLVMValueRef inlined_at)
{
    g_autofree char *file = file_name(scope ? LLVMDIScopeGetFile(scope) : NULL);
    /* What Weft's own headers and the system's do is put down to the line that calls them. */
    if (inlined_at && (g_str_has_prefix(file, "/usr/") ||
                       g_regex_match_simple("(^|/)weft[^/]*\\.h$", file, 0, 0)))
        return inlined_at;
    while (scope && LLVMGetMetadataKind(scope) != LLVMDISubprogramMetadataKind)
        scope = LLVMValueAsMetadata(node_operand(tables, scope, SCOPE_PARENT));
    g_autofree char *function = scope ? node_text(tables, scope, SUBPROGRAM_NAME) : g_strdup("");
    if (strcmp(function, SPE_MAIN) == 0)
        g_strlcpy(function, "main", sizeof SPE_MAIN);
    g_autofree char *key =
        g_strdup_printf("%p %s %s %u", (void *)inlined_at, function, file, number);
    LLVMValueRef line = g_hash_table_lookup(tables->line_by_text, key);
    if (line)
        return line;

    LLVMTypeRef counters = LLVMArrayType2(LLVMInt64TypeInContext(tables->context),
                                          offsetof(struct sim_line, file) / sizeof(uint64_t));
    LLVMValueRef zero = tables_word(tables, 0);
    LLVMValueRef row = new_row(tables, VALUES(LLVMConstNull(counters), tables_string(tables, file),
                                              tables_string(tables, function),
                                              inlined_at ? inlined_at : null_pointer(tables),
                                              tables_word(tables, number), zero, zero));
    line = LLVMConstGEP2(LLVMTypeOf(row), tables->lines,
                         VALUES(tables_word(tables, tables->rows[TABLE_LINES]->len)));
    g_ptr_array_add(tables->rows[TABLE_LINES], row);
    g_hash_table_insert(tables->line_by_text, g_steal_pointer(&key), line);
    return line;
}

static LLVMValueRef line_of_place(struct tables *tables, LLVMMetadataRef place)
{
    if (!place)
        return NULL;
    LLVMValueRef line = g_hash_table_lookup(tables->line_by_place, place);
    if (!line) {
        line = intern_line(tables, LLVMDILocationGetScope(place), LLVMDILocationGetLine(place),
                           line_of_place(tables, LLVMDILocationGetInlinedAt(place)));
        g_hash_table_insert(tables->line_by_place, place, line);
    }
    return line;
}

LLVMValueRef tables_line(struct tables *tables, LLVMValueRef instruction)
{
    LLVMMetadataRef place = LLVMInstructionGetDebugLoc(instruction);
    return place && LLVMDILocationGetLine(place) ? line_of_place(tables, place) : NULL;
}

LLVMValueRef tables_function_line(struct tables *tables, LLVMValueRef function)
{
    LLVMMetadataRef subprogram = LLVMGetSubprogram(function);
    return intern_line(tables, subprogram, subprogram ? LLVMDISubprogramGetLine(subprogram) : 0,
                       NULL);
}

LLVMValueRef tables_new_counter(struct tables *tables)
{
    LLVMValueRef counter =
        tables_constant(tables, LLVMConstNull(LLVMInt64TypeInContext(tables->context)));
    LLVMSetAlignment(counter, sizeof(uint64_t));
    return counter;
}

void tables_add_share(struct tables *tables, LLVMValueRef counter, LLVMValueRef line,
                      uint64_t cycles, int reads, int writes)
{
    g_ptr_array_add(tables->rows[TABLE_SHARES],
                    new_row(tables, VALUES(counter, line, tables_word(tables, cycles),
                                           tables_word(tables, (uint64_t)reads),
                                           tables_word(tables, (uint64_t)writes))));
}

void tables_add_call(struct tables *tables, LLVMValueRef counter, LLVMValueRef line,
                     const char *callee, bool is_priced)
{
    g_ptr_array_add(tables->rows[TABLE_CALLS],
                    new_row(tables, VALUES(counter, line, tables_string(tables, callee),
                                           tables_word(tables, is_priced))));
}

void tables_add_function(struct tables *tables, const char *name)
{
    g_ptr_array_add(tables->rows[TABLE_FUNCTIONS], tables_string(tables, name));
}

static LLVMMetadataRef debug_variable(LLVMValueRef global)
{
    size_t count;
    LLVMMetadataRef variable = NULL;
    LLVMValueMetadataEntry *entries = LLVMGlobalCopyAllMetadata(global, &count);
    for (unsigned i = 0; i < count; i++) {
        LLVMMetadataRef node = LLVMValueMetadataEntriesGetMetadata(entries, i);
        if (LLVMGetMetadataKind(node) == LLVMDIGlobalVariableExpressionMetadataKind)
            variable = LLVMDIGlobalVariableExpressionGetVariable(node);
    }
    LLVMDisposeValueMetadataEntries(entries);
    return variable;
}

static LLVMValueRef global_row(struct tables *tables, LLVMValueRef global, LLVMValueRef address)
{
    LLVMMetadataRef variable = debug_variable(global);
    g_autofree char *name = variable ? node_text(tables, variable, VARIABLE_NAME) : NULL;
    g_autofree char *file = file_name(variable ? LLVMDIVariableGetFile(variable) : NULL);
    uint64_t size_bytes =
        LLVMABISizeOfType(LLVMGetModuleDataLayout(tables->module), LLVMGlobalGetValueType(global));
    return new_row(tables,
                   VALUES(address, tables_word(tables, size_bytes),
                          tables_string(tables, name && *name ? name : "(constant)"),
                          tables_string(tables, file),
                          tables_word(tables, variable ? LLVMDIVariableGetLine(variable) : 0)));
}

void tables_add_global(struct tables *tables, LLVMValueRef global)
{
    g_ptr_array_add(tables->rows[TABLE_GLOBALS], global_row(tables, global, global));
}

LLVMValueRef tables_describe_global(struct tables *tables, LLVMValueRef global)
{
    return global ? tables_constant(tables, global_row(tables, global, null_pointer(tables)))
                  : null_pointer(tables);
}

void tables_finish(struct tables *tables)
{
    LLVMValueRef fields[2 * TABLES];
    for (int i = 0; i < TABLES; i++) {
        GPtrArray *rows = tables->rows[i];
        LLVMTypeRef type = rows->len ? LLVMTypeOf(rows->pdata[0]) : tables->word;
        fields[2 * i] =
            tables_constant(tables, LLVMConstArray2(type, (LLVMValueRef *)rows->pdata, rows->len));
        fields[2 * i + 1] = tables_word(tables, rows->len);
        g_ptr_array_unref(rows);
    }
    LLVMReplaceAllUsesWith(tables->lines, fields[2 * TABLE_LINES]);
    LLVMDeleteGlobal(tables->lines);

    LLVMValueRef entry = tables_constant(tables, new_row(tables, fields, 2 * TABLES));
    LLVMSetSection(entry, "weftsim_modules");
    LLVMSetAlignment(entry, LLVMPointerSize(LLVMGetModuleDataLayout(tables->module)));
    g_hash_table_unref(tables->line_by_text);
    g_hash_table_unref(tables->line_by_place);
    g_hash_table_unref(tables->strings);
    g_free(tables);
}
