/* Sums of absolute differences of bytes, which a vector unit has instructions for and C compilers
 * of its age do not find:
 *
 *     for (y = 0; y < 16; y++) for (x = 0; x < 16; x++) sum += abs(a[y * m + x] - b[y * n + x]);
 *
 * becomes sum += weft_sad(a, m, b, n, 16), and a single loop over 16 * k bytes is k such rows. */
#include "compiler/analysis/library.h"
#include "compiler/scratchpad/stager.h"

enum { ROW_BYTES = 16, MAX_ROWS = 128 };

struct sad {
    struct expr *sum;
    struct expr *bytes[2]; /* lvalues */
};

static int64_t constant_trips(const struct stmt *loop)
{
    bool counts = loop->kind == STMT_FOR && loop->step == 1 && loop->lower->kind == EXPR_INT &&
                  loop->upper->kind == EXPR_INT;
    return counts ? loop->upper->value - loop->lower->value : 0;
}

static struct expr *widened_byte(struct expr *expr)
{
    struct expr *byte = expr->kind == EXPR_CAST ? expr->operands[0] : NULL;
    return byte && byte->kind == EXPR_INDEX && byte->type == type_integer(1, false) ? byte : NULL;
}

/* The value of the body's last assignment, with its temporaries written out. */
static struct expr *accumulation(struct stmt *body, struct expr **sum)
{
    g_autoptr(GHashTable) declared = stmt_declared_vars(body);
    struct expr *value = NULL;
    for (guint i = body->children->len; i-- > 0;) {
        struct stmt *stmt = block_at(body, i);
        if (stmt->kind == STMT_DECLARE)
            continue;
        if (stmt->kind != STMT_ASSIGN || !expr_is_register(stmt->target) ||
            g_hash_table_contains(declared, stmt->target->var) != (value != NULL))
            return NULL;
        *sum = value ? *sum : stmt->target;
        value = value ? expr_replace(value, stmt->target, stmt->value) : stmt->value;
    }
    return value;
}

static bool match(struct stmt *body, struct sad *sad)
{
    struct expr *value = accumulation(body, &sad->sum);
    if (!value || value->op != OP_ADD || value->type->kind != TYPE_INT ||
        (value->operands[0] != sad->sum && value->operands[1] != sad->sum))
        return false;
    struct expr *term = value->operands[value->operands[0] == sad->sum];
    term = term->kind == EXPR_CAST ? term->operands[0] : term;
    if (term->kind != EXPR_CALL || !library_is_one_of(term->function, "abs") ||
        term->operands[0]->op != OP_SUB || expr_mentions(term, sad->sum->var))
        return false;
    for (int i = 0; i < 2; i++)
        sad->bytes[i] = widened_byte(term->operands[0]->operands[i]);
    return sad->bytes[0] && sad->bytes[1];
}

/* How far one iteration moves the lvalue, which becomes that of the first. NULL if that varies. */
static struct poly *take_step(struct expr **lvalue, const struct stmt *loop)
{
    struct address address = address_of_lvalue(*lvalue, NULL);
    struct poly *step, *rest;
    if (!poly_split(address.offset, expr_var(loop->var), &step, &rest) || !step || !rest ||
        poly_mentions(step, loop->var) || poly_mentions(rest, loop->var) ||
        expr_mentions(address.base, loop->var))
        return NULL;
    *lvalue = expr_substitute(*lvalue, loop->var, loop->lower);
    return step;
}

static bool replace_nest(struct stmt *outer, struct stmt *inner, int64_t rows)
{
    struct sad sad;
    struct expr *steps[2];
    if (rows <= 0 || rows > MAX_ROWS || !match(inner->body, &sad))
        return false;
    for (int i = 0; i < 2; i++) {
        struct poly *step = take_step(&sad.bytes[i], inner);
        if (!step || !poly_equal(step, poly_constant(1)))
            return false;
        step = outer == inner ? poly_constant(ROW_BYTES) : take_step(&sad.bytes[i], outer);
        if (!step)
            return false;
        steps[i] = poly_to_expr(step, type_int());
    }
    struct expr *total = PRIMITIVE(type_int(), "weft_sad", expr_address(sad.bytes[0]), steps[0],
                                   expr_address(sad.bytes[1]), steps[1], int_constant(rows));
    loop_note_transform(inner, "vectorize");
    *outer = *stmt_assign(inner->loc, sad.sum,
                          expr_binary(OP_ADD, sad.sum, expr_cast(sad.sum->type, total)));
    return true;
}

static bool replace_loop(struct stmt *loop, G_GNUC_UNUSED void *data)
{
    int64_t trips = constant_trips(loop);
    struct stmt *inner =
        trips > 0 && loop->body->children->len == 1 ? block_at(loop->body, 0) : NULL;
    if (inner && constant_trips(inner) == ROW_BYTES)
        replace_nest(loop, inner, trips);
    else if (trips % ROW_BYTES == 0)
        replace_nest(loop, loop, trips / ROW_BYTES);
    return false;
}

void stager_use_idioms(struct stager *stager)
{
    stmt_any(stager->staging->body, replace_loop, NULL);
}
