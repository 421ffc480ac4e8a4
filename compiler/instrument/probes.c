/*
 * LLVM's C API cannot split a block, so each probe is a function, written here as IR, that is
 * called where it belongs and then inlined. In the text, WORD is the integer as wide as a pointer.
 */
#include "compiler/instrument/probes.h"

#include <llvm-c/DebugInfo.h>
#include <llvm-c/IRReader.h>
#include <llvm-c/Linker.h>
#include <string.h>

static const char prefix[] = "weftsim_";

static const char common_text[] =
    "@weftsim_cycles_left = external dso_local global WORD\n"
    "@weftsim_line = external dso_local global ptr\n"
    "@weftsim_tls_offset = external dso_local global WORD\n"
    "declare void @weftsim_yield() cold\n"
    "declare void @weftsim_sync()\n"
    "declare void @weftsim_written()\n"
    "declare void @weftsim_watch(ptr, WORD)\n"
    "declare void @weftsim_spin_begin()\n"
    "declare void @weftsim_spin_again()\n"
    "declare WORD @strlen(ptr)\n"
    "!0 = !{!\"branch_weights\", i32 1, i32 2000}\n"

    "define void @weftsim_save(ptr %left) alwaysinline {\n"
    "  %cycles = load WORD, ptr %left\n"
    "  store WORD %cycles, ptr @weftsim_cycles_left\n"
    "  ret void }\n"

    "define void @weftsim_restore(ptr %left) alwaysinline {\n"
    "  %cycles = load WORD, ptr @weftsim_cycles_left\n"
    "  store WORD %cycles, ptr %left\n"
    "  ret void }\n"

    "define void @weftsim_spend(ptr %left, WORD %cycles) alwaysinline {\n"
    "  %before = load WORD, ptr %left\n"
    "  %after = sub WORD %before, %cycles\n"
    "  store WORD %after, ptr %left\n"
    "  ret void }\n"

    "define void @weftsim_count(ptr %counter, i64 %amount) alwaysinline {\n"
    "  %before = load i64, ptr %counter\n"
    "  %after = add i64 %before, %amount\n"
    "  store i64 %after, ptr %counter\n"
    "  ret void }\n"

    "define void @weftsim_check_quantum(ptr %left) alwaysinline {\n"
    "  %cycles = load WORD, ptr %left\n"
    "  %is_over = icmp slt WORD %cycles, 0\n"
    "  br i1 %is_over, label %over, label %done, !prof !0\n"
    "over:\n"
    "  call void @weftsim_save(ptr %left)\n"
    "  call void @weftsim_yield()\n"
    "  call void @weftsim_restore(ptr %left)\n"
    "  br label %done\n"
    "done: ret void }\n"

    /* Hexadecimal digit 2 * counter + taken of the constant is 2 * the next counter + is wrong. */
    "define void @weftsim_predict(ptr %left, i1 %taken, ptr %history, ptr %counter, WORD "
    "%penalty)\n"
    "    alwaysinline {\n"
    "  %state = load i32, ptr %history\n"
    "  %outcome = zext i1 %taken to i32\n"
    "  %digit = or i32 %state, %outcome\n"
    "  %shift = shl i32 %digit, 2\n"
    "  %entry = lshr i32 u0x65635030, %shift\n"
    "  %next = and i32 %entry, 6\n"
    "  store i32 %next, ptr %history\n"
    "  %is_wrong = trunc i32 %entry to i1\n"
    "  %amount = zext i1 %is_wrong to i64\n"
    "  call void @weftsim_count(ptr %counter, i64 %amount)\n"
    "  %times = zext i1 %is_wrong to WORD\n"
    "  %cycles = mul WORD %times, %penalty\n"
    "  call void @weftsim_spend(ptr %left, WORD %cycles)\n"
    "  ret void }\n"

    "define WORD @weftsim_string_bytes(ptr %text) alwaysinline {\n"
    "  %length = call WORD @strlen(ptr %text)\n"
    "  %bytes = add WORD %length, 1\n"
    "  ret WORD %bytes }\n";

static const char cache_text[] = "@weftsim_front = external dso_local global [0 x WORD]\n"
                                 "declare void @weftsim_cache_range(ptr, WORD, WORD, ptr)\n";

/* `last` is the offset of the last byte, or 0 if the access cannot straddle two lines. */
static const char cache_check_text[] =
    "@weftsim_cache_USE = external dso_local global ptr\n"
    "declare WORD @weftsim_cache_USE_across(WORD inreg, WORD inreg, ptr inreg) cold\n"
    "define WORD @weftsim_USE_tag(WORD %in_set, WORD %wanted) alwaysinline {\n"
    "  %set_line = lshr WORD %in_set, LINE_SHIFT\n"
    "  %set = and WORD %set_line, SET_MASK\n"
    "  %tags = getelementptr WORD, ptr @weftsim_front, WORD FIRST_TAG\n"
    "  %slot = getelementptr WORD, ptr %tags, WORD %set\n"
    "  %tag = load WORD, ptr %slot\n"
    "  %line = lshr WORD %wanted, LINE_SHIFT\n"
    "  %wrong = xor WORD %tag, %line\n"
    "  ret WORD %wrong }\n"

    "define void @weftsim_USE(ptr %left, ptr %pointer, WORD %last, ptr %line)\n"
    "    alwaysinline {\n"
    "  %address = ptrtoint ptr %pointer to WORD\n"
    "  %end = add WORD %address, %last\n"
    "  %is_wide = icmp uge WORD %last, 15\n"
    "  br i1 %is_wide, label %wide, label %narrow\n"
    /* Vectors often straddle, so both their lines are looked up. */
    "wide:\n"
    "  %first_wrong = call WORD @weftsim_USE_tag(WORD %address, WORD %address)\n"
    "  %last_wrong = call WORD @weftsim_USE_tag(WORD %end, WORD %end)\n"
    "  %either_wrong = or WORD %first_wrong, %last_wrong\n"
    "  br label %decide\n"
    /* The last byte's line is never found in the first byte's set if the access straddles. */
    "narrow:\n"
    "  %one_wrong = call WORD @weftsim_USE_tag(WORD %address, WORD %end)\n"
    "  br label %decide\n"
    "decide:\n"
    "  %wrong = phi WORD [%either_wrong, %wide], [%one_wrong, %narrow]\n"
    "  %differs = icmp ne WORD %wrong, 0\n"
    "  br i1 %differs, label %slow, label %done, !prof !0\n"
    "slow:\n"
    "  call void @weftsim_save(ptr %left)\n"
    "  %is_aligned = icmp eq WORD %last, 0\n"
    "  br i1 %is_aligned, label %within, label %across\n"
    "within:\n"
    "  %path = load ptr, ptr @weftsim_cache_USE\n"
    "  %one = call WORD %path(WORD inreg %address, ptr inreg %line) cold\n"
    "  br label %stalled\n"
    "across:\n"
    "  %two = call WORD @weftsim_cache_USE_across(WORD inreg %address, WORD inreg %end,\n"
    "                                             ptr inreg %line)\n"
    "  br label %stalled\n"
    "stalled:\n"
    "  %stall = phi WORD [%one, %within], [%two, %across]\n"
    "  call void @weftsim_spend(ptr %left, WORD %stall)\n"
    "  br label %done\n"
    "done: ret void }\n"

    "define void @weftsim_USE_if(i1 %happens, ptr %left, ptr %pointer, WORD %last,\n"
    "    ptr %line) alwaysinline {\n"
    "  br i1 %happens, label %check, label %done\n"
    "check:\n"
    "  call void @weftsim_USE(ptr %left, ptr %pointer, WORD %last, ptr %line)\n"
    "  br label %done\n"
    "done: ret void }\n"

    "define WORD @weftsim_USE_shared(i1 %happens, WORD %cycles, ptr %pointer, WORD %last,\n"
    "    ptr %line) noinline {\n"
    "  %left = alloca WORD\n"
    "  store WORD %cycles, ptr %left\n"
    "  call void @weftsim_USE_if(i1 %happens, ptr %left, ptr %pointer, WORD %last, ptr %line)\n"
    "  %after = load WORD, ptr %left\n"
    "  ret WORD %after }\n"

    "define void @weftsim_USE_by_call(i1 %happens, ptr %left, ptr %pointer, WORD %last,\n"
    "    ptr %line) alwaysinline {\n"
    "  %before = load WORD, ptr %left\n"
    "  %after = call WORD @weftsim_USE_shared(i1 %happens, WORD %before, ptr %pointer,\n"
    "                                         WORD %last, ptr %line)\n"
    "  store WORD %after, ptr %left\n"
    "  ret void }\n";

static const char store_text[] =
    "@weftsim_store_data = external dso_local global ptr\n"
    "@weftsim_store_stack = external dso_local global WORD\n"
    "@weftsim_store_stack_limit = external dso_local global WORD\n"
    "@weftsim_nan_flag = external dso_local global WORD\n"
    "declare void @weftsim_store_range(ptr, WORD, WORD, ptr)\n"
    "declare void @weftsim_store_overflow(WORD, ptr) cold noreturn\n"

    "define ptr @weftsim_push_frame(WORD %bytes, WORD %mask, ptr %line) alwaysinline {\n"
    "  %top = load WORD, ptr @weftsim_store_stack\n"
    "  %limit = load WORD, ptr @weftsim_store_stack_limit\n"
    "  %room = sub WORD %top, %limit\n"
    "  %is_large = icmp ugt WORD %bytes, %room\n"
    "  %unaligned = sub WORD %top, %bytes\n"
    "  %bottom = and WORD %unaligned, %mask\n"
    "  %is_low = icmp ult WORD %bottom, %limit\n"
    "  %overflows = or i1 %is_large, %is_low\n"
    "  br i1 %overflows, label %full, label %done, !prof !0\n"
    "full:\n"
    "  call void @weftsim_store_overflow(WORD %bytes, ptr %line)\n"
    "  unreachable\n"
    "done:\n"
    "  store WORD %bottom, ptr @weftsim_store_stack\n"
    "  %frame = inttoptr WORD %bottom to ptr\n"
    "  ret ptr %frame }\n";

static void replace_by_number(GString *text, const char *name, long long number)
{
    g_autofree char *digits = g_strdup_printf("%lld", number);
    g_string_replace(text, name, digits, 0);
}

static GString *probes_text(const struct probes *probes)
{
    GString *text = g_string_new(common_text);
    g_string_append(text, probes->l1.sets ? cache_text : store_text);
    for (int is_write = 0; probes->l1.sets && is_write < 2; is_write++) {
        g_string_append(text, cache_check_text);
        g_string_replace(text, "USE", is_write ? "write" : "read", 0);
        replace_by_number(text, "FIRST_TAG", is_write ? probes->l1.sets : 0);
    }
    replace_by_number(text, "LINE_SHIFT", g_bit_nth_lsf((gulong)probes->l1.line_bytes, -1));
    replace_by_number(text, "SET_MASK", probes->l1.sets - 1);
    g_string_replace(text, "WORD", LLVMPointerSize(probes->layout) == 8 ? "i64" : "i32", 0);
    return text;
}

/* The linker keeps a declaration only if something uses it, so each is copied by hand. */
static void copy_declarations(LLVMModuleRef from, LLVMModuleRef to)
{
    FOR_EACH_FUNCTION(function, from)
        if (LLVMIsDeclaration(function) && !LLVMGetFirstUse(function))
            LLVMAddFunction(to, llvm_name(function), LLVMGlobalGetValueType(function));
    for (LLVMValueRef global = LLVMGetFirstGlobal(from); global; global = LLVMGetNextGlobal(global))
        if (!LLVMGetFirstUse(global))
            LLVMSetVisibility(LLVMAddGlobal(to, LLVMGlobalGetValueType(global), llvm_name(global)),
                              LLVMHiddenVisibility);
}

void probes_begin(struct probes *probes, LLVMModuleRef module, const struct pipes *pipes,
                  struct l1_shape l1)
{
    LLVMContextRef context = LLVMGetModuleContext(module);
    LLVMTargetDataRef layout = LLVMGetModuleDataLayout(module);
    *probes = (struct probes){ .module = module,
                               .context = context,
                               .layout = layout,
                               .word = LLVMIntPtrTypeInContext(context, layout),
                               .builder = LLVMCreateBuilderInContext(context),
                               .tables = tables_new(module),
                               .pipes = pipes,
                               .l1 = l1 };
    g_autoptr(GString) text = probes_text(probes);
    LLVMMemoryBufferRef buffer =
        LLVMCreateMemoryBufferWithMemoryRangeCopy(text->str, text->len, "probes");
    LLVMModuleRef definitions;
    char *message;
    if (LLVMParseIRInContext(context, buffer, &definitions, &message))
        g_error("%s", message);
    LLVMSetDataLayout(definitions, LLVMGetDataLayoutStr(module));
    LLVMSetTarget(definitions, LLVMGetTarget(module));
    g_autoptr(GPtrArray) names = g_ptr_array_new_with_free_func(g_free);
    FOR_EACH_FUNCTION(function, definitions)
        if (!LLVMIsDeclaration(function))
            g_ptr_array_add(names, g_strdup(llvm_name(function)));
    copy_declarations(definitions, module);
    if (LLVMLinkModules2(module, definitions))
        g_error("cannot link the probes");
    for (guint i = 0; i < names->len; i++)
        LLVMSetLinkage(LLVMGetNamedFunction(module, names->pdata[i]), LLVMInternalLinkage);
}

void probes_finish(struct probes *probes)
{
    tables_finish(probes->tables);
    LLVMDisposeBuilder(probes->builder);
    LLVMStripModuleDebugInfo(probes->module);
    llvm_run_passes(probes->module, "always-inline,function(mem2reg)");
    for (int is_write = 0; is_write < 2; is_write++) {
        LLVMValueRef shared = LLVMGetNamedFunction(
            probes->module, is_write ? "weftsim_write_shared" : "weftsim_read_shared");
        if (shared && !LLVMGetFirstUse(shared))
            LLVMDeleteFunction(shared);
    }
}

LLVMValueRef probes_call(struct probes *probes, const char *name, LLVMValueRef *arguments,
                         unsigned count)
{
    g_autofree char *full_name = g_strconcat(prefix, name, NULL);
    LLVMValueRef function = LLVMGetNamedFunction(probes->module, full_name);
    return LLVMBuildCall2(probes->builder, LLVMGlobalGetValueType(function), function, arguments,
                          count, "");
}

LLVMValueRef probes_variable(const struct probes *probes, const char *name)
{
    g_autofree char *full_name = g_strconcat(prefix, name, NULL);
    return LLVMGetNamedGlobal(probes->module, full_name);
}

LLVMValueRef probes_word(const struct probes *probes, uint64_t value)
{
    return tables_word(probes->tables, value);
}

LLVMValueRef probes_to_word(const struct probes *probes, LLVMValueRef integer)
{
    return LLVMBuildIntCast2(probes->builder, integer, probes->word, false, "");
}
