#include "compiler/opencl/compile.h"

#include "compiler/driver/options.h"
#include "compiler/driver/process.h"
#include "compiler/instrument/backend.h"
#include "compiler/opencl/blame.h"
#include "compiler/opencl/builtins.h"
#include "compiler/opencl/estimate.h"
#include "compiler/opencl/lower.h"
#include "compiler/opencl/signature.h"
#include "compiler/opencl/tables.h"

#include <llvm-c/DebugInfo.h>
#include <llvm-c/Linker.h>
#include <stdio.h>
#include <string.h>

/* As runtime/opencl/device.c reports them. */
static const char extensions[] =
    "-cl-ext=-all,+cl_khr_fp64,+cles_khr_int64,+cl_khr_byte_addressable_store,"
    "+cl_khr_global_int32_base_atomics,+cl_khr_global_int32_extended_atomics,"
    "+cl_khr_local_int32_base_atomics,+cl_khr_local_int32_extended_atomics,+__opencl_c_fp64,"
    "+__opencl_c_pipes,+__opencl_c_generic_address_space,+__opencl_c_device_enqueue,"
    "+__opencl_c_program_scope_global_variables,+__opencl_c_atomic_order_acq_rel,"
    "+__opencl_c_atomic_order_seq_cst";

static const char kept_flag[] =
    "-[DUI].*|-i(nclude|quote|system)|-w|-W(?![alp],).*|-cl-(?!opt-).*|-ffile-prefix-map=.*";
static const char flag_with_value[] = "-[DUI]|-i(nclude|quote|system)";

struct compilation {
    const struct opencl_request *request;
    LLVMContextRef context;
    LLVMModuleRef module;
    GPtrArray *kernels;
    bool has_failed;
};

static struct command *new_command(const struct opencl_request *request)
{
    struct command *command = command_new();
    WORDS_ADD(command->words, "-Qunused-arguments", "-fPIC", "-fno-stack-protector");
    if (!request->has_wide_pointers)
        WORDS_ADD(command->words, "-m32", "-msse2", "-mfpmath=sse");
    return command;
}

static struct command *new_front_end(const struct opencl_request *request, const char *path,
                                     const char *output)
{
    struct command *command = new_command(request);
    /* Generated kernels copy records and packets as integers, and built-ins pun as well. */
    WORDS_ADD(command->words, "-fno-strict-aliasing");
    WORDS_ADD(
        command->words, "-x", "cl", "-cl-std=CL3.0", "-cl-kernel-arg-info", "-malign-double",
        "-ffp-contract=off", "-Wno-psabi", "-O2", "-Xclang", "-disable-llvm-passes", "-Xclang",
        "-ffake-address-space-map", "-Xclang", extensions, "-D__OPENCL_VERSION__=300",
        "-D__EMBEDDED_PROFILE__=1", "-D__opencl_c_atomic_scope_device=1",
        "-D__opencl_c_work_group_collective_functions=1", "-emit-llvm", "-c", path, "-o", output);
    return command;
}

static void note_diagnostic(LLVMDiagnosticInfoRef info, void *data)
{
    if (LLVMGetDiagInfoSeverity(info) != LLVMDSError)
        return;
    char *text = LLVMGetDiagInfoDescription(info);
    fprintf(stderr, "weftcc: error: %s\n", text);
    LLVMDisposeMessage(text);
    ((struct compilation *)data)->has_failed = true;
}

static bool link_bitcode(struct compilation *compilation, const char *path)
{
    LLVMModuleRef module = backend_read_bitcode(compilation->context, path);
    if (module && compilation->module)
        return !LLVMLinkModules2(compilation->module, module);
    compilation->module = module;
    return module;
}

static bool add_input(struct compilation *compilation, const char *path)
{
    if (g_str_has_suffix(path, ".bc"))
        return link_bitcode(compilation, path);
    const char *bitcode = work_path("kernels.bc");
    struct command *command = new_front_end(compilation->request, path, bitcode);
    WORDS_ADD(command->words, "-gline-tables-only", "-fdebug-compilation-dir=.");
    if (g_str_has_prefix(path, work_folder()))
        WORDS_ADD(command->words, arena_printf("-ffile-prefix-map=%.*s=",
                                               (int)(strrchr(path, '/') + 1 - path), path));
    for (const char *const *flag = compilation->request->flags; *flag; flag++) {
        if (word_matches(*flag, kept_flag))
            WORDS_ADD(command->words, *flag);
        if (word_matches(*flag, flag_with_value) && flag[1])
            WORDS_ADD(command->words, *++flag);
    }
    bool is_compiled = command_run(command);
    if (is_compiled)
        fputs(command_errors(command), stderr);
    else
        blame_kernels(path, command_errors(command));
    return is_compiled && link_bitcode(compilation, bitcode);
}

static bool add_builtins(struct compilation *compilation)
{
    const char *folder = support_path("opencl/builtins");
    const char *path = work_path("wrappers.cl"), *bitcode = work_path("wrappers.bc");
    const char *source = builtins_source(compilation->module, folder);
    file_write(path, source, strlen(source));
    struct command *command = new_front_end(compilation->request, path, bitcode);
    WORDS_ADD(command->words, "-w", "-fwrapv", "-I", folder, "-I", support_path("opencl/include"));
    command_start(command);
    return command_finish_or_tell(command) && link_bitcode(compilation, bitcode);
}

static bool is_entry(LLVMValueRef function)
{
    return LLVMGetVisibility(function) == LLVMHiddenVisibility;
}

/* Hardware has no calls. */
static void inline_everything(struct compilation *compilation)
{
    FOR_EACH_FUNCTION(function, compilation->module) {
        if (LLVMIsDeclaration(function) || is_entry(function))
            continue;
        llvm_remove_attribute(function, "noinline");
        llvm_remove_attribute(function, "optnone");
        llvm_add_attribute(function, "alwaysinline");
        LLVMSetLinkage(function, LLVMInternalLinkage);
    }
    llvm_run_passes(compilation->module, "globaldce,function(sroa),always-inline");
}

/* `wanted` are the names that the user's code declared. */
static bool check_calls(const struct device_kernel *kernel, GHashTable *wanted)
{
    FOR_EACH_BLOCK(block, kernel->entry) {
        FOR_EACH_INSTRUCTION(instruction, block) {
            LLVMValueRef callee = llvm_callee(instruction);
            if (!llvm_is_real_call(instruction) ||
                (callee && LLVMIsDeclaration(callee) &&
                 !g_hash_table_contains(wanted, llvm_name(callee))))
                continue;
            struct signature signature;
            signature_read(llvm_callee_name(instruction), &signature);
            kernel_report(kernel, instruction, "calls '%s', which is %s", signature.name,
                          !callee || LLVMIsDeclaration(callee)
                              ? "neither defined nor a built-in of this device"
                              : "recursive");
            return false;
        }
    }
    return true;
}

static bool check_arguments(const struct device_kernel *kernel)
{
    for (guint i = 0; i < kernel->arguments->len; i++) {
        const char *type = g_array_index(kernel->arguments, struct kernel_argument, i).type;
        if (word_matches(type, "image[123]d_\\w*t|sampler_t")) {
            kernel_report(kernel, NULL, "has an argument of type %s, and this device has no images",
                          type);
            return false;
        }
    }
    return true;
}

/* A block's literal holds the address of its function, which nothing calls any more. */
static void drop_inlined(LLVMModuleRef module)
{
    FOR_EACH_FUNCTION(function, module)
        if (!LLVMIsDeclaration(function) && !is_entry(function))
            LLVMReplaceAllUsesWith(function, LLVMConstNull(LLVMTypeOf(function)));
}

static bool check_memory(const struct device_kernel *kernel, const struct fabric_costs *costs)
{
    const struct kernel_code *code = &kernel->code;
    uint64_t ram_bytes = (uint64_t)code->local_bytes + code->private_bytes + code->table_bytes;
    if (kernel->undefined)
        kernel_report(kernel, NULL, "uses '%s', which is not defined", kernel->undefined);
    else if (ram_bytes > (uint64_t)costs->block_ram_bytes)
        kernel_report(kernel, NULL, "needs %" G_GUINT64_FORMAT " bytes of block RAM; there are %d",
                      ram_bytes, costs->block_ram_bytes);
    else if (code->argument_bytes > MAX_ARGUMENT_BYTES)
        kernel_report(kernel, NULL, "has %u bytes of arguments; the limit is %d",
                      code->argument_bytes, MAX_ARGUMENT_BYTES);
    else
        return true;
    return false;
}

static bool build_kernels(struct compilation *compilation, const char *digest)
{
    LLVMModuleRef module = compilation->module;
    g_autoptr(GHashTable) wanted = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    FOR_EACH_FUNCTION(function, module)
        if (LLVMIsDeclaration(function))
            g_hash_table_add(wanted, g_strdup(llvm_name(function)));
    lower_printf(module);
    compilation->kernels = kernels_prepare(module, digest);
    if (!add_builtins(compilation))
        return false;
    inline_everything(compilation);
    FOR_EACH(struct device_kernel, kernel, compilation->kernels)
        if (!check_arguments(kernel) || !check_calls(kernel, wanted))
            return false;
    drop_inlined(module);
    llvm_run_passes(module, "default<O2>,function(break-crit-edges)");
    struct fabric_costs costs = operators_load(support_path("opencl/fabric.conf"));
    FOR_EACH(struct device_kernel, kernel, compilation->kernels) {
        estimate_kernel(kernel, &costs, compilation->request->explains);
        lower_kernel(kernel, &costs);
        if (!check_memory(kernel, &costs))
            return false;
    }
    LLVMStripModuleDebugInfo(module);
    return true;
}

static const char *digest_of(const struct opencl_request *request)
{
    g_autoptr(GChecksum) sum = g_checksum_new(G_CHECKSUM_SHA256);
    for (const char *const *path = request->paths; *path; path++) {
        size_t length;
        const char *text = file_read(*path, &length);
        g_checksum_update(sum, (const guchar *)text, (gssize)length);
    }
    for (const char *const *flag = request->flags; *flag; flag++)
        if (word_matches(*flag, "-[DU].*"))
            g_checksum_update(sum, (const guchar *)(flag[0][2] || !flag[1] ? *flag : flag[1]), -1);
    return arena_printf("%.16s", g_checksum_get_string(sum));
}

static bool link_tables(struct compilation *compilation, const char *path)
{
    const char *bitcode = work_path("tables.bc");
    struct command *command = new_command(compilation->request);
    WORDS_ADD(command->words, "-w", "-ffreestanding", "-I", support_path("opencl/include"),
              "-emit-llvm", "-c", path, "-o", bitcode);
    return command_run_and_tell(command) && link_bitcode(compilation, bitcode);
}

static bool write_output(struct compilation *compilation, const char *digest)
{
    const struct opencl_request *request = compilation->request;
    const char *source = request->form == OPENCL_IMAGE ? NULL : file_read(request->paths[0], NULL);
    const char *tables =
        tables_source(compilation->kernels, digest, source, request->form != OPENCL_TABLES);
    const char *tables_path =
        request->form == OPENCL_TABLES ? request->output : work_path("tables.c");
    file_write(tables_path, tables, strlen(tables));
    if (request->form == OPENCL_TABLES)
        return true;
    if (!link_tables(compilation, tables_path))
        return false;
    const char *object = request->form == OPENCL_IMAGE ? work_path("kernels.o") : request->output;
    backend_write_object(compilation->module, BACKEND_SHARED_OBJECT, object);
    if (request->form != OPENCL_IMAGE)
        return true;
    struct command *linker = new_command(request);
    WORDS_ADD(linker->words, object, "-fuse-ld=lld", "-shared", "-nostartfiles",
              "-Wl,-z,defs,--threads=1", "-lm", "-o", request->output);
    return command_run_and_tell(linker);
}

bool opencl_compile(const struct opencl_request *request)
{
    struct compilation compilation = { request, .context = LLVMContextCreate() };
    LLVMContextSetDiagnosticHandler(compilation.context, note_diagnostic, &compilation);
    bool is_built = true;
    for (const char *const *path = request->paths; is_built && *path; path++)
        is_built = add_input(&compilation, *path);
    if (is_built && request->form == OPENCL_BITCODE) {
        backend_write_bitcode(compilation.module, request->output);
    } else if (is_built) {
        const char *digest = digest_of(request);
        is_built = build_kernels(&compilation, digest) && write_output(&compilation, digest);
    }
    LLVMContextDispose(compilation.context);
    return is_built && !compilation.has_failed;
}

bool opencl_write_object(const char *path, const char *const *flags, const char *output)
{
    return opencl_compile(&(struct opencl_request){ .form = OPENCL_OBJECT,
                                                    .paths = (const char *const[]){ path, NULL },
                                                    .flags = flags,
                                                    .output = output });
}
