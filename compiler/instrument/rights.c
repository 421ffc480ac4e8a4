/* The check is assembly: as IR it would add two blocks and a call to each access, and generating
 * code for those takes a seventh of a build. */
#include "compiler/instrument/rights.h"

#include "compiler/ir/names.h"
#include "runtime/sim/abi.h"

#include <string.h>

enum { QUADWORD_BYTES = 16 };

#define SLOW_PATH "weftsim_store_check"

/* Constants are never the target of a get; the C library's own variables stay where they are. */
bool rights_are_needed(LLVMValueRef pointer, bool is_write)
{
    LLVMValueRef base = llvm_base_pointer(pointer);
    if (!LLVMIsAGlobalVariable(base))
        return strcmp(llvm_callee_name(base), "__errno_location") != 0;
    if (LLVMIsDeclaration(base))
        return !names_include("stdin stdout stderr", llvm_name(base));
    return is_write || !LLVMIsGlobalConstant(base);
}

void rights_check(struct probes *probes, LLVMValueRef pointer, uint64_t bytes, unsigned alignment,
                  bool is_write)
{
    /* $0 is a spare register, $1 the pointer and $2 the line. */
    static const char operands[] = "=&r,r,i,~{flags},~{memory}";
    g_autoptr(GString) text = g_string_new("mov $1, $0; shr $$4, $0\n");
    uint64_t reach = bytes + QUADWORD_BYTES - MIN(alignment, QUADWORD_BYTES);
    for (unsigned quadword = 0; quadword * QUADWORD_BYTES < reach; quadword++)
        g_string_append_printf(text, "testb $$%d, %u($0); jz 1f\n",
                               is_write ? SIM_MAY_WRITE : SIM_MAY_READ,
                               SIM_RIGHTS_ADDRESS + quadword);
    g_string_append_printf(text,
                           "2: .subsection 1\n"
                           "1: push $2; push $$%d; push $$%d; push $1; call " SLOW_PATH "; jmp 2b\n"
                           ".previous",
                           is_write, (int)bytes);
    LLVMTypeRef parameters[] = { LLVMTypeOf(pointer), LLVMTypeOf(probes->line) };
    LLVMTypeRef type = LLVMFunctionType(probes->word, parameters, G_N_ELEMENTS(parameters), false);
    LLVMValueRef assembly = LLVMGetInlineAsm(type, text->str, text->len, operands, strlen(operands),
                                             true, false, LLVMInlineAsmDialectATT, false);
    LLVMBuildCall2(probes->builder, type, assembly, VALUES(pointer, probes->line), "");
}

bool rights_wrote_assembly(const char *text)
{
    return strstr(text, SLOW_PATH);
}
