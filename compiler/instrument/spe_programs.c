#include "compiler/instrument/spe_programs.h"

#include "compiler/instrument/spe_layout.h"
#include "compiler/ir/arena.h"

#include <llvm-c/Linker.h>
#include <string.h>

static void free_program(void *data)
{
    struct spe_program *program = data;
    g_free(program->symbol);
    g_free(program->name);
    g_free(program);
}

static bool defines_main(LLVMModuleRef module)
{
    LLVMValueRef entry = LLVMGetNamedFunction(module, SPE_MAIN);
    return entry && !LLVMIsDeclaration(entry);
}

static char *stem_of(LLVMModuleRef module)
{
    size_t length;
    g_autofree char *name = g_path_get_basename(LLVMGetSourceFileName(module, &length));
    return g_strndup(name, strcspn(name, "."));
}

static bool is_handle(LLVMValueRef global)
{
    LLVMTypeRef type = LLVMGlobalGetValueType(global);
    const char *name = LLVMGetTypeKind(type) == LLVMStructTypeKind ? LLVMGetStructName(type) : NULL;
    return name && g_str_has_prefix(name, "struct.spe_program_handle");
}

static GPtrArray *declared_handles(GPtrArray *modules)
{
    GPtrArray *names = g_ptr_array_new();
    FOR_EACH(struct LLVMOpaqueModule, module, modules)
        for (LLVMValueRef global = LLVMGetFirstGlobal(module); global;
             global = LLVMGetNextGlobal(global))
            if (LLVMIsDeclaration(global) && is_handle(global) &&
                !g_ptr_array_find_with_equal_func(names, llvm_name(global), g_str_equal, NULL))
                g_ptr_array_add(names, (char *)llvm_name(global));
    return names;
}

/* The length of the longest run of characters that the names share, or more if they are equal. */
static size_t likeness(const char *a, const char *b)
{
    size_t longest = 0;
    for (const char *from_a = a; *from_a; from_a++) {
        for (const char *from_b = b; *from_b; from_b++) {
            size_t length = 0;
            while (from_a[length] && from_a[length] == from_b[length])
                length++;
            longest = MAX(longest, length);
        }
    }
    return longest + (strcmp(a, b) == 0);
}

/* The SDK's makefiles name a handle after the SPE executable, which is named after its source. */
static void assign_handles(GPtrArray *programs, GPtrArray *handles)
{
    FOR_EACH(struct spe_program, program, programs) {
        guint index;
        if (program->symbol &&
            g_ptr_array_find_with_equal_func(handles, program->symbol, g_str_equal, &index))
            g_ptr_array_remove_index(handles, index);
    }
    for (;;) {
        struct spe_program *best = NULL;
        char *best_handle = NULL;
        FOR_EACH(struct spe_program, program, programs) {
            FOR_EACH(char, handle, handles) {
                if (!program->symbol && (!best || likeness(program->name, handle) >
                                                      likeness(best->name, best_handle))) {
                    best = program;
                    best_handle = handle;
                }
            }
        }
        if (!best)
            break;
        best->symbol = g_strdup(best_handle);
        g_ptr_array_remove(handles, best_handle);
    }
    FOR_EACH(struct spe_program, program, programs)
        if (!program->symbol)
            program->symbol = g_strdup_printf("weftsim_program_%u", (unsigned)program_at);
}

static void keep_first_error(LLVMDiagnosticInfoRef diagnostic, void *error)
{
    char *text = LLVMGetDiagInfoDescription(diagnostic);
    if (LLVMGetDiagInfoSeverity(diagnostic) == LLVMDSError && !*(GError **)error)
        g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_FAILED, "linking an SPE program: %s", text);
    LLVMDisposeMessage(text);
}

static bool link_library(struct spe_program *program, GPtrArray *files, GError **error)
{
    LLVMContextRef context = LLVMGetModuleContext(program->module);
    GError *failure = NULL;
    LLVMContextSetDiagnosticHandler(context, keep_first_error, &failure);
    FOR_EACH(struct spe_file, file, files)
        if (!failure && !defines_main(file->module) &&
            g_strcmp0(file->symbol, program->symbol) == 0)
            LLVMLinkModules2(program->module, LLVMCloneModule(file->module));
    LLVMContextSetDiagnosticHandler(context, NULL, NULL);
    if (!failure && LLVMGetNamedGlobal(program->module, "llvm.global_ctors"))
        g_set_error(&failure, G_FILE_ERROR, G_FILE_ERROR_FAILED,
                    "the SPE program %s has constructors, which the simulator does not run",
                    program->name);
    if (failure)
        g_propagate_error(error, failure);
    return !failure;
}

GPtrArray *spe_programs_link(GPtrArray *files, GPtrArray *main_modules, GError **error)
{
    g_autoptr(GPtrArray) programs = g_ptr_array_new_with_free_func(free_program);
    FOR_EACH(struct spe_file, file, files) {
        if (!defines_main(file->module))
            continue;
        struct spe_program *program = g_new(struct spe_program, 1);
        *program = (struct spe_program){ .symbol = g_strdup(file->symbol),
                                         .name = stem_of(file->module),
                                         .module = LLVMCloneModule(file->module) };
        g_ptr_array_add(programs, program);
        if (!link_library(program, files, error))
            return NULL;
    }
    if (files->len && !programs->len) {
        g_set_error(error, G_FILE_ERROR, G_FILE_ERROR_FAILED, "no SPE source defines main()");
        return NULL;
    }
    g_autoptr(GPtrArray) handles = declared_handles(main_modules);
    assign_handles(programs, handles);
    return g_steal_pointer(&programs);
}
