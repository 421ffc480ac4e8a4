/* What a scratchpad core can run, and which pointers lead into its own memory. */
#include "compiler/analysis/library.h"
#include "compiler/analysis/pointsto.h"
#include "compiler/ir/print.h"
#include "compiler/lanes/nest.h"
#include "compiler/normalize/normalize.h"
#include "compiler/scratchpad/stager.h"

#include <string.h>

/* Every C library gives these the same bits. */
static const char EXACT_FUNCTIONS[] =
    "abs labs llabs fabs fabsf sqrt sqrtf floor floorf ceil ceilf trunc truncf round roundf "
    "copysign copysignf popcount popcountl popcountll clz clzl clzll ctz ctzl ctzll";

/* A core has its own copy of each string literal, so those are local too. */
enum space { SPACE_LOCAL = 1, SPACE_MAIN = 2, SPACE_LITERAL = 4 };

struct admission {
    struct stager *stager;
    GHashTable *pointers; /* a piece's own pointer variables, to the spaces that they may hold */
    GHashTable *literals; /* to the variables that hold their addresses in main memory */
    bool has_grown;
    bool exposes_local_address, forges_pointer;
    int sections;
    struct stmt *stmt;
    const char *why_not;
};

static bool is_signal(const struct stmt *stmt)
{
    return stmt->kind == STMT_EVALUATE && stmt->value->kind == EXPR_PRIMITIVE &&
           (strcmp(stmt->value->text, "weft_post") == 0 ||
            strcmp(stmt->value->text, "weft_await") == 0);
}

static bool synchronizes(struct stmt *stmt, G_GNUC_UNUSED void *data)
{
    return stmt->kind == STMT_ORDERED || is_signal(stmt);
}

bool stmt_synchronizes(struct stmt *tree)
{
    return stmt_any(tree, synchronizes, NULL);
}

/* As rows[i][j] does. It can have a window only once the pointer is loaded outside the loop. */
static bool goes_through_loaded_pointer(struct expr *expr, G_GNUC_UNUSED void *data)
{
    return expr->kind == EXPR_INDEX && expr_reads_memory(address_of_lvalue(expr, NULL).base);
}

static bool has_row_chosen_by(struct expr *expr, void *counter)
{
    return goes_through_loaded_pointer(expr, NULL) &&
           expr_mentions(address_of_lvalue(expr, NULL).base, counter);
}

/* As in rows[y + k][x]: each copy has a row that stays the same in the loop around it. */
static void unroll_choices_of_rows(struct stmt *tree)
{
    enum { MOST_ROWS = 9 };
    FOR_EACH_STMT(child, tree)
        unroll_choices_of_rows(child);
    if (tree->kind == STMT_FOR && !stmt_jumps_out(tree->body) &&
        stmt_any_expr(tree->body, has_row_chosen_by, tree->var))
        prepare_unroll(tree, MOST_ROWS);
}

void stager_load_rows_early(const struct stager *stager, struct stmt *piece)
{
    if (!stmt_any_expr(piece, goes_through_loaded_pointer, NULL))
        return;
    if (!stager->paging)
        unroll_choices_of_rows(piece);
    normalize_inner_loads(piece);
}

static int space_of_base(const struct stager *stager, GHashTable *pointers, struct address address)
{
    struct expr *base = address.base;
    if (address.object)
        return g_hash_table_contains(stager->local_objects, address.object) ? SPACE_LOCAL
                                                                            : SPACE_MAIN;
    if (base->kind == EXPR_INT)
        return 0;
    if (base->kind == EXPR_ADDRESS && base->operands[0]->kind == EXPR_STRING)
        return SPACE_LOCAL | SPACE_LITERAL;
    if (base->kind == EXPR_SELECT)
        return space_of_base(stager, pointers, address_of_pointer(base->operands[1], NULL)) |
               space_of_base(stager, pointers, address_of_pointer(base->operands[2], NULL));
    void *spaces;
    if (base->kind == EXPR_VAR && g_hash_table_lookup_extended(pointers, base->var, NULL, &spaces))
        return GPOINTER_TO_INT(spaces);
    return SPACE_MAIN;
}

bool stager_is_local(const struct stager *stager, struct address address)
{
    return (space_of_base(stager, stager->local_pointers, address) & ~SPACE_LITERAL) == SPACE_LOCAL;
}

void stager_add_local_pointer(struct stager *stager, struct var *var)
{
    g_hash_table_insert(stager->local_pointers, var, GINT_TO_POINTER(SPACE_LOCAL));
}

static int space_of(const struct admission *admission, struct expr *pointer)
{
    return space_of_base(admission->stager, admission->pointers, address_of_pointer(pointer, NULL));
}

static bool note_declaration(struct stmt *stmt, void *data)
{
    struct admission *admission = data;
    struct var *var = stmt->var;
    if (stmt->kind != STMT_DECLARE)
        return false;
    if (!var_is_register(var)) {
        g_hash_table_add(admission->stager->local_objects, var);
        admission->stager->private_bytes += MAX(var->type->size, 0) + MAX(var->align, 16);
    } else if (var->type->kind == TYPE_POINTER) {
        g_hash_table_insert(admission->pointers, var, GINT_TO_POINTER(0));
    }
    return false;
}

static bool is_own_pointer(const struct admission *admission, struct expr *target)
{
    return target->kind == EXPR_VAR && g_hash_table_contains(admission->pointers, target->var);
}

static bool spread_spaces(struct stmt *stmt, void *data)
{
    struct admission *admission = data;
    if (stmt->kind == STMT_ASSIGN && is_own_pointer(admission, stmt->target)) {
        int had = space_of(admission, stmt->target), has = had | space_of(admission, stmt->value);
        g_hash_table_insert(admission->pointers, stmt->target->var, GINT_TO_POINTER(has));
        admission->has_grown |= has != had;
    }
    return false;
}

static void find_spaces(struct admission *admission, struct stmt *body)
{
    do {
        admission->has_grown = false;
        stmt_any(body, spread_spaces, admission);
    } while (admission->has_grown);
}

/* For a pointer, or one that is cast to an integer. */
static int space_of_operand(const struct admission *admission, struct expr *operand)
{
    if (operand->kind == EXPR_CAST && type_is_integer(operand->type))
        operand = operand->operands[0];
    return operand->type->kind == TYPE_POINTER ? space_of(admission, operand) : 0;
}

/* Whether the value could tell a core's own address in `space` from one in main memory. */
static bool shows_address(const struct admission *admission, struct expr *expr, enum space space)
{
    bool relates = expr->kind == EXPR_BINARY && (expr->op == OP_SUB || op_is_comparison(expr->op));
    int one = relates ? space_of_operand(admission, expr->operands[0]) : 0;
    int other = relates ? space_of_operand(admission, expr->operands[1]) : 0;
    int spaces = one && other ? one | other : space_of_operand(admission, expr);
    if ((spaces & space) &&
        ((spaces & SPACE_MAIN) || (expr->kind == EXPR_CAST && type_is_integer(expr->type))))
        return true;
    for (int i = 0; i < expr->count; i++) {
        struct expr *operand = expr->operands[i];
        bool is_judged = one && other && operand->type->kind != TYPE_POINTER;
        if (shows_address(admission, is_judged ? operand->operands[0] : operand, space))
            return true;
    }
    return false;
}

static bool exposes(const struct admission *admission, const struct stmt *stmt, enum space space)
{
    if (stmt->kind == STMT_ASSIGN && !is_own_pointer(admission, stmt->target) &&
        (space_of_operand(admission, stmt->value) & space))
        return true;
    struct expr *parts[] = { stmt->target, stmt->value, stmt->lower, stmt->upper };
    for (size_t i = 0; i < G_N_ELEMENTS(parts); i++)
        if (parts[i] && shows_address(admission, parts[i], space))
            return true;
    return false;
}

static bool exposes_literal(struct stmt *stmt, void *admission)
{
    return exposes(admission, stmt, SPACE_LITERAL);
}

static struct expr *pass_literal(struct expr *expr, void *data)
{
    struct admission *admission = data;
    if (expr->kind != EXPR_STRING)
        return NULL;
    struct expr *pointer = g_hash_table_lookup(admission->literals, expr);
    if (!pointer) {
        pointer = block_let(admission->stager->staging->prologue, "literal", expr_address(expr));
        pointsto_adopt(pointer->var, expr_address(expr));
        g_hash_table_insert(admission->literals, expr, pointer);
    }
    return expr_deref(pointer);
}

static bool forget_spaces(struct stmt *stmt, void *data)
{
    struct admission *admission = data;
    if (stmt->kind == STMT_DECLARE && g_hash_table_contains(admission->pointers, stmt->var))
        g_hash_table_insert(admission->pointers, stmt->var, GINT_TO_POINTER(0));
    return false;
}

/* Has the pieces use the literals in main memory. */
static void share_literals(struct admission *admission, struct stmt *body)
{
    g_autoptr(GHashTable) literals = g_hash_table_new(NULL, NULL);
    admission->literals = literals;
    stmt_map(body, pass_literal, admission);
    stmt_any(body, forget_spaces, admission);
    find_spaces(admission, body);
}

static bool refuse(struct admission *admission, const char *what, const char *why)
{
    admission->why_not = arena_printf("%s at line %d %s", what, admission->stmt->loc.line, why);
    return true;
}

static bool is_packed_field(const struct expr *expr)
{
    return expr_is_misaligned_member(expr) ||
           (expr->kind == EXPR_MEMBER && expr->field->width_bits);
}

static bool is_foreign_type(const struct type *type)
{
    return type->kind == TYPE_OPAQUE || type->kind == TYPE_VECTOR ||
           (type->kind == TYPE_FLOAT && type->size > 8);
}

static bool refuses_expr(struct expr *expr, void *data)
{
    struct admission *admission = data;
    if (is_foreign_type(expr->type) || expr->kind == EXPR_FUNCTION ||
        (expr->kind == EXPR_SELECT && !type_is_scalar(expr->type)))
        return refuse(admission, expr_text(expr), "has a type that the cores do not share");
    if (expr->kind == EXPR_PRIMITIVE && !is_signal(admission->stmt))
        return refuse(admission, expr->text, "runs on the control core only");
    if (expr->kind == EXPR_CALL && !admission->stager->paging &&
        !admission->stager->plan->options->fast_math &&
        !library_is_one_of(expr->function, EXACT_FUNCTIONS))
        return refuse(admission, expr->function->name,
                      "may round differently in the scratchpad core's library; fp=fast allows it");
    if (expr->kind == EXPR_CAST) {
        struct type *from = expr->operands[0]->type;
        if (from->kind == TYPE_POINTER && expr->type->kind == TYPE_INT)
            admission->exposes_local_address |=
                space_of(admission, expr->operands[0]) & SPACE_LOCAL;
        admission->forges_pointer |= type_is_integer(from) && expr->type->kind == TYPE_POINTER;
        if (admission->exposes_local_address && admission->forges_pointer)
            return refuse(admission, expr_text(expr), "may hide the address of a private variable");
    }
    if (expr->kind != EXPR_INDEX && expr->kind != EXPR_MEMBER)
        return false;
    int space = space_of(admission, expr_address(expr)) & ~SPACE_LITERAL;
    if (space == (SPACE_LOCAL | SPACE_MAIN))
        return refuse(admission, expr_text(expr), "may be in private or in shared memory");
    if (space == SPACE_MAIN && is_packed_field(expr))
        return refuse(admission, expr_text(expr), "is a bit-field or a packed member");
    return false;
}

static bool refuses_stmt(struct stmt *stmt, void *data)
{
    struct admission *admission = data;
    admission->stmt = stmt;
    if (stmt_calls_library(stmt, "free") && stmt->arguments->len == 1 &&
        admission->stager->has_private_allocation &&
        space_of(admission, stmt->arguments->pdata[0]) == SPACE_LOCAL) {
        stmt_detach(stmt);
        return false;
    }
    if (stmt->kind == STMT_CALL)
        return refuse(admission, arena_printf("the call of %s", expr_text(stmt->value)),
                      "needs the control core");
    if (stmt->kind == STMT_OPAQUE || stmt->kind == STMT_PARALLEL || stmt->kind == STMT_RETURN)
        return refuse(admission, "the statement", "runs on the control core only");
    if (stmt->kind == STMT_DECLARE && stmt->value)
        return refuse(admission, stmt->var->name, "has a size that is not known in advance");
    if (stmt->kind == STMT_ORDERED && ++admission->sections > MAX_SECTIONS)
        return refuse(admission, "the ordered section", "is one too many");
    if (stmt->kind == STMT_ASSIGN && stmt->value->type->kind == TYPE_POINTER &&
        !is_own_pointer(admission, stmt->target) &&
        (space_of(admission, stmt->value) & SPACE_LOCAL))
        return refuse(admission, expr_text(stmt->target), "keeps the address of private memory");
    /* As an integer, an allocation's address could outlast the array that stands in for it. */
    if (admission->stager->has_private_allocation && exposes(admission, stmt, SPACE_LOCAL))
        return refuse(admission, "the statement", "may keep the address of private memory");
    return stmt_any_own(stmt, refuses_expr, admission);
}

const char *stager_admit(struct stager *stager)
{
    struct stmt *body = stager->staging->body;
    struct admission admission = { .stager = stager, .pointers = stager->local_pointers };
    stager_lower_library_calls(stager);
    stager_load_rows_early(stager, body);
    stmt_any(body, note_declaration, &admission);
    find_spaces(&admission, body);
    if (!stager->paging && stmt_any(body, exposes_literal, &admission))
        share_literals(&admission, body);
    stmt_any(body, refuses_stmt, &admission);
    return admission.why_not;
}
