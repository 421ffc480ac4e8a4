#include "compiler/instrument/backend.h"

#include "compiler/driver/process.h"

#include <llvm-c/BitReader.h>
#include <llvm-c/BitWriter.h>
#include <llvm-c/Support.h>
#include <llvm-c/TargetMachine.h>

enum { DEFAULT_PRIORITY = 65535 };

LLVMModuleRef backend_read_bitcode(LLVMContextRef context, const char *path)
{
    size_t length;
    const char *bytes = file_read(path, &length);
    LLVMMemoryBufferRef buffer = LLVMCreateMemoryBufferWithMemoryRange(bytes, length, "", false);
    LLVMModuleRef module;
    bool has_failed = LLVMParseBitcodeInContext2(context, buffer, &module);
    LLVMDisposeMemoryBuffer(buffer);
    return has_failed ? NULL : module;
}

void backend_write_bitcode(LLVMModuleRef module, const char *path)
{
    if (LLVMWriteBitcodeToFile(module, path))
        fail("cannot write %s", path);
}

static void load_x86(void)
{
    static const char *const options[] = {
        "weftcc",
        /* Each probe adds blocks, over all of which the register allocator would search. */
        "-grow-region-complexity-budget=50",
        "-large-interval-freq-threshold=16",
        "-large-interval-size-threshold=16",
        /* This one would keep the probes' constants in registers across whole loops. */
        "-disable-machine-licm",
        /* Among the probes, these passes take time and gain nothing. */
        "-disable-lsr",
        "-disable-post-ra",
        "-disable-x86-domain-reassignment",
        "-enable-misched=false",
    };
    static bool is_loaded;
    if (is_loaded)
        return;
    is_loaded = true;
    LLVMInitializeX86TargetInfo();
    LLVMInitializeX86Target();
    LLVMInitializeX86TargetMC();
    LLVMInitializeX86AsmParser();
    LLVMInitializeX86AsmPrinter();
    LLVMParseCommandLineOptions(G_N_ELEMENTS(options), options, NULL);
}

/* The C API can only put such a list in .ctors or .dtors, which nothing runs any more. */
static void move_to_section(LLVMModuleRef module, const char *list_name, const char *section)
{
    LLVMValueRef list = LLVMGetNamedGlobal(module, list_name);
    if (!list)
        return;
    LLVMValueRef entries = LLVMGetInitializer(list);
    for (int i = 0; i < LLVMGetNumOperands(entries); i++) {
        LLVMValueRef entry = LLVMGetOperand(entries, i), function = LLVMGetOperand(entry, 1);
        unsigned long long priority = LLVMConstIntGetZExtValue(LLVMGetOperand(entry, 0));
        LLVMValueRef slot = LLVMAddGlobal(module, LLVMTypeOf(function), "");
        LLVMSetInitializer(slot, function);
        LLVMSetLinkage(slot, LLVMPrivateLinkage);
        LLVMSetAlignment(slot, LLVMPointerSize(LLVMGetModuleDataLayout(module)));
        LLVMSetSection(slot, priority == DEFAULT_PRIORITY
                                 ? section
                                 : arena_printf("%s.%llu", section, priority));
    }
    LLVMDeleteGlobal(list);
}

void backend_write_object(LLVMModuleRef module, enum backend_use use, const char *path)
{
    load_x86();
    move_to_section(module, "llvm.global_ctors", ".init_array");
    move_to_section(module, "llvm.global_dtors", ".fini_array");
    const char *triple = LLVMGetTarget(module);
    LLVMTargetRef target;
    char *message;
    if (LLVMGetTargetFromTriple(triple, &target, &message))
        fail("%s", message);
    /* clang's functions name their own processor. This one is for Weft's. */
    LLVMTargetMachineRef machine = LLVMCreateTargetMachine(
        target, triple, "x86-64", "", LLVMCodeGenLevelDefault,
        use == BACKEND_SHARED_OBJECT ? LLVMRelocPIC : LLVMRelocStatic, LLVMCodeModelDefault);
    LLVMTargetDataRef layout = LLVMCreateTargetDataLayout(machine);
    LLVMSetModuleDataLayout(module, layout);
    LLVMDisposeTargetData(layout);
    if (LLVMTargetMachineEmitToFile(machine, module, path, LLVMObjectFile, &message))
        fail("cannot write %s: %s", path, message);
    LLVMDisposeTargetMachine(machine);
}
