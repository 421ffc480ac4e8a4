#include "compiler/plan/progress.h"

enum { LINE_BYTES = 64, COUNTERS_IN_A_LINE = LINE_BYTES / sizeof(int64_t) };

struct var *progress_declare(struct stmt *block, struct expr *count)
{
    struct expr *length = expr_binary_int(OP_MUL, count, COUNTERS_IN_A_LINE);
    bool is_fixed = length->kind == EXPR_INT;
    struct var *counters =
        var_new("progress", type_array(type_int64(), is_fixed ? length->value : -1));
    struct stmt *declaration = stmt_declare(block->loc, counters);
    if (!is_fixed) {
        declaration->value = length;
        counters->align = LINE_BYTES;
    }
    block_append(block, declaration);
    return counters;
}

struct expr *progress_counter(struct var *counters, struct expr *at)
{
    return expr_index(expr_var(counters), expr_binary_int(OP_MUL, at, COUNTERS_IN_A_LINE));
}

static struct stmt *call_on(struct srcloc loc, const char *primitive, struct expr *counter,
                            struct expr *value)
{
    return stmt_evaluate(
        loc, NULL,
        PRIMITIVE(type_void(), primitive, expr_address(counter), expr_cast(type_int64(), value)));
}

struct stmt *progress_post(struct srcloc loc, struct expr *counter, struct expr *value, bool nests)
{
    return call_on(loc, nests ? "weft_task_post" : "weft_post", counter, value);
}

struct stmt *progress_await(struct srcloc loc, struct expr *counter, struct expr *value, bool nests)
{
    return call_on(loc, nests ? "weft_task_await" : "weft_await", counter, value);
}
