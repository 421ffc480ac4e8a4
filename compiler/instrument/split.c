#include "compiler/instrument/split.h"

#include "compiler/instrument/rights.h"

#include <llvm-c/Comdat.h>
#include <string.h>

/* A part of this many instructions takes many times as long as starting its process does. */
enum { PART_INSTRUCTIONS = 4000 };

struct body {
    LLVMValueRef function;
    LLVMLinkage linkage;
    int instructions, part;
};

/* Assembly may name a local symbol, and a label's address means nothing in another module. */
static bool ties_module_together(LLVMValueRef instruction)
{
    if (!LLVMIsACallInst(instruction) || !LLVMIsAInlineAsm(LLVMGetCalledValue(instruction)))
        return LLVMGetInstructionOpcode(instruction) == LLVMCallBr;
    size_t length;
    const char *text = LLVMGetInlineAsmAsmString(LLVMGetCalledValue(instruction), &length);
    return length > 0 && !rights_wrote_assembly(text);
}

static bool has_label_addresses(LLVMValueRef function)
{
    for (LLVMUseRef use = LLVMGetFirstUse(function); use; use = LLVMGetNextUse(use))
        if (LLVMIsABlockAddress(LLVMGetUser(use)))
            return true;
    return false;
}

/* NULL if the module has to stay whole. */
static GArray *list_bodies(LLVMModuleRef module)
{
    size_t assembly_length;
    LLVMGetModuleInlineAsm(module, &assembly_length);
    if (assembly_length || LLVMGetFirstGlobalAlias(module) || LLVMGetFirstGlobalIFunc(module))
        return NULL;
    g_autoptr(GArray) bodies = g_array_new(FALSE, FALSE, sizeof(struct body));
    FOR_EACH_FUNCTION(function, module) {
        if (has_label_addresses(function) || LLVMGetComdat(function))
            return NULL;
        struct body body = { .function = function };
        FOR_EACH_BLOCK(block, function) {
            FOR_EACH_INSTRUCTION(instruction, block) {
                if (ties_module_together(instruction))
                    return NULL;
                body.instructions++;
            }
        }
        if (body.instructions)
            g_array_append_val(bodies, body);
    }
    return g_steal_pointer(&bodies);
}

static int larger_first(const void *a, const void *b)
{
    return ((const struct body *)b)->instructions - ((const struct body *)a)->instructions;
}

/* Returns the number of parts. More than it takes to leave the largest function alone are no use.
 */
static int share_out(GArray *bodies, int max_parts)
{
    g_array_sort(bodies, larger_first);
    int total = 0, largest = g_array_index(bodies, struct body, 0).instructions;
    for (guint i = 0; i < bodies->len; i++)
        total += g_array_index(bodies, struct body, i).instructions;
    int share = MAX(largest, PART_INSTRUCTIONS);
    int parts = CLAMP(1 + (total - PART_INSTRUCTIONS / 2) / share, 1, max_parts);
    int loads[SPLIT_MAX_PARTS] = { 0 };
    for (guint i = 0; i < bodies->len; i++) {
        struct body *body = &g_array_index(bodies, struct body, i);
        for (int part = 1; part < parts; part++)
            if (loads[part] < loads[body->part])
                body->part = part;
        loads[body->part] += body->instructions;
    }
    return parts;
}

static void expose(LLVMValueRef global, int tag)
{
    LLVMLinkage linkage = LLVMGetLinkage(global);
    if (linkage != LLVMInternalLinkage && linkage != LLVMPrivateLinkage)
        return;
    g_autofree char *name = g_strdup_printf("%s.part%d.", llvm_name(global), tag);
    LLVMSetValueName2(global, name, strlen(name));
    LLVMSetLinkage(global, LLVMExternalLinkage);
    LLVMSetVisibility(global, LLVMHiddenVisibility);
}

static void leave_out_variables(LLVMModuleRef module)
{
    for (LLVMValueRef global = LLVMGetFirstGlobal(module), next; global; global = next) {
        next = LLVMGetNextGlobal(global);
        if (g_str_has_prefix(llvm_name(global), "llvm.")) {
            LLVMDeleteGlobal(global);
        } else if (!LLVMIsDeclaration(global)) {
            LLVMSetInitializer(global, NULL);
            LLVMSetLinkage(global, LLVMExternalLinkage);
        }
    }
}

/* No code is generated for the other parts' bodies, and passing them on is cheaper than a copy of
 * the module from which to remove them. */
static void choose_part(GArray *bodies, int part)
{
    for (guint i = 0; i < bodies->len; i++) {
        const struct body *body = &g_array_index(bodies, struct body, i);
        LLVMSetLinkage(body->function,
                       body->part == part ? body->linkage : LLVMAvailableExternallyLinkage);
    }
}

void split_module(LLVMModuleRef module, int max_parts, int tag,
                  void (*visit)(LLVMModuleRef part, void *data), void *data)
{
    g_autoptr(GArray) bodies = list_bodies(module);
    int parts = bodies && bodies->len ? share_out(bodies, max_parts) : 1;
    if (parts == 1) {
        visit(module, data);
        return;
    }
    for (LLVMValueRef global = LLVMGetFirstGlobal(module); global;
         global = LLVMGetNextGlobal(global))
        expose(global, tag);
    for (guint i = 0; i < bodies->len; i++) {
        struct body *body = &g_array_index(bodies, struct body, i);
        expose(body->function, tag);
        body->linkage = LLVMGetLinkage(body->function);
    }
    for (int part = 0; part < parts; part++) {
        if (part == 1)
            leave_out_variables(module);
        choose_part(bodies, part);
        visit(module, data);
    }
}
