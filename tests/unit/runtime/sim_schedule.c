/* The cycles of a loop's turn, against figures worked out from the target files' tables. */
#include "compiler/instrument/schedule.h"

#include <llvm-c/IRReader.h>
#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

#define SPE "ps3.conf", "simulator.spe"
#define PPE "ps3.conf", "simulator.core"
#define HOST "host.conf", "simulator.core"

/* Each turn computes %next from %x, both of `type`; %more needs no operation. */
static const struct row {
    const char *file, *group, *type, *body;
    int cycles;
} rows[] = {
    /* A carried chain costs its latencies, however few its instructions. */
    { SPE, "<4 x float>", "%next = fadd afn <4 x float> %x, %x", 6 },
    { SPE, "<4 x float>", "%a = fmul afn <4 x float> %x, %x\n%next = fadd afn <4 x float> %a, %x",
      12 },
    { PPE, "double", "%next = fadd double %x, %x", 10 },
    { PPE, "i32", "%next = sdiv i32 %n, %x", 32 },
    { HOST, "double", "%a = fmul double %x, %x\n%next = fadd double %a, %x", 8 },
    { HOST, "ptr", "%next = load ptr, ptr %x", 5 },
    /* A vector wider than the board's is split: eight additions, after which the first is ready. */
    { SPE, "<32 x i32>", "%next = add <32 x i32> %x, %x", 9 },
    /* The SPU multiplies 16 bits at a time. */
    { SPE, "i32", "%next = mul i32 %x, %n", 13 },
    { SPE, "i32", "%a = lshr i32 %x, 16\n%next = mul i32 %a, 1234", 4 + 7 },
    /* It reads aligned quadwords only. */
    { SPE, "ptr",
      "%v = load <4 x ptr>, ptr %x, align 16\n%next = extractelement <4 x ptr> %v, i32 0", 6 + 4 },
    { SPE, "ptr",
      "%v = load <4 x ptr>, ptr %x, align 4\n%next = extractelement <4 x ptr> %v, i32 0", 11 + 4 },
    /* A float operation that the source wrote in double: widen, add, round. */
    { SPE, "float", "%next = fadd float %x, %x", 3 * 13 },
    /* Independent work hides in a chain's shadow, until a pipe is full. */
    { SPE, "i32", "%next = mul i32 %x, %n\n%a = add i32 %n, 1\n%b = add i32 %n, 2", 13 },
    { HOST, "i32",
      "%next = add i32 %x, 1\nstore i32 1, ptr null\nstore i32 2, ptr null\nstore i32 3, ptr null",
      3 },
    /* Sixteen vectors more than there are registers are stored and loaded. */
    { PPE, "<192 x i32>", "%next = add <192 x i32> %x, %x", 48 + 3 + 2 * 16 },
};

static void load_pipes(struct pipes *pipes, const struct row *row)
{
    g_autoptr(GKeyFile) file = g_key_file_new();
    g_autofree char *path = g_build_filename(g_getenv("TARGETS"), row->file, NULL);
    assert_true(g_key_file_load_from_file(file, path, 0, NULL));
    assert_true(pipes_load(pipes, file, row->group, NULL));
}

static int turn_cycles(const struct row *row)
{
    g_autofree char *text = g_strdup_printf(
        "target datalayout = \"e-p:32:32\"\n"
        "define void @f(%s %%first, i32 %%n, i1 %%more) {\nentry: br label %%loop\n"
        "loop: %%x = phi %s [%%first, %%entry], [%%next, %%back]\n%s\n"
        "br i1 %%more, label %%back, label %%end\nback: br label %%loop\nend: ret void }\n",
        row->type, row->type, row->body);
    LLVMContextRef context = LLVMContextCreate();
    LLVMModuleRef module;
    char *message;
    if (LLVMParseIRInContext(context,
                             LLVMCreateMemoryBufferWithMemoryRangeCopy(text, strlen(text), ""),
                             &module, &message))
        fail_msg("%s", message);
    struct pipes pipes;
    load_pipes(&pipes, row);
    struct flow *flow = flow_new(LLVMGetFirstFunction(module));
    schedule_function(&pipes, flow);
    const struct flow_block *loop = flow->blocks->pdata[1], *end = flow->blocks->pdata[3];
    int cycles = loop->cycles;
    assert_int_equal(end->cycles, 1 + pipes.mispredict_cycles);
    flow_free(flow);
    pipes_clear(&pipes);
    LLVMContextDispose(context);
    return cycles;
}

static void a_turn_costs_its_schedule(void **state)
{
    (void)state;
    for (const struct row *row = rows; row < rows + G_N_ELEMENTS(rows); row++)
        if (turn_cycles(row) != row->cycles)
            fail_msg("%s: %d cycles, not %d", row->body, turn_cycles(row), row->cycles);
}

static void a_bad_table_is_refused_by_name(void **state)
{
    (void)state;
    g_autoptr(GKeyFile) file = g_key_file_new();
    g_autofree char *path = g_build_filename(g_getenv("TARGETS"), "ps3.conf", NULL);
    assert_true(g_key_file_load_from_file(file, path, 0, NULL));
    g_key_file_set_string(file, "simulator.spe", "shift", "middle;4;1");
    struct pipes pipes;
    g_autoptr(GError) error = NULL;
    assert_false(pipes_load(&pipes, file, "simulator.spe", &error));
    assert_non_null(strstr(error->message, "[simulator.spe] needs shift"));
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_turn_costs_its_schedule),
        cmocka_unit_test(a_bad_table_is_refused_by_name),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
