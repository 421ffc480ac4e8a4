/* Where the body may be cut. Statements stay in one stage if anything but the iteration's own
 * variables passes between them: kernels that run at once do not see each other's memory. */
#include "compiler/fabric/pipeline.h"

struct cutter {
    struct stmt *body;
    bool *joins_previous, *is_sequential; /* for each statement */
};

static guint position_of(const struct cutter *cutter, const struct stmt *part)
{
    guint at = block_position_of(cutter->body, part), last = cutter->body->children->len - 1;
    return MIN(at, last);
}

static void join(struct cutter *cutter, guint a, guint b, bool is_sequential)
{
    for (guint at = MIN(a, b) + 1; at <= MAX(a, b); at++)
        cutter->joins_previous[at] = true;
    cutter->is_sequential[a] |= is_sequential;
}

static bool is_sum(const struct independence *independence, const struct var *var, enum op *op)
{
    FOR_EACH(struct carry, carry, independence->carries) {
        bool starts_at_zero = carry->op == OP_ADD || carry->op == OP_OR || carry->op == OP_XOR;
        if (carry->var == var && carry->kind == CARRY_REDUCTION && starts_at_zero &&
            var->type->kind == TYPE_INT) {
            *op = carry->op;
            return true;
        }
    }
    return false;
}

/* Every free scalar becomes a value. One that the loop sets lives in one stage. */
static void keep_state_together(struct pipeline *pipeline, struct cutter *cutter)
{
    g_autoptr(GPtrArray) vars = stmt_free_vars(cutter->body);
    FOR_EACH(struct var, var, vars) {
        if (!var_is_register(var) || var == pipeline->loop->var)
            continue;
        struct value *value = NEW(struct value);
        *value = (struct value){ var, expr_var(var), .is_state = stmt_assigns(cutter->body, var) };
        g_ptr_array_add(pipeline->values, value);
        bool is_sequential = !is_sum(pipeline->independence, var, &value->join);
        int first = -1;
        FOR_EACH(struct stmt, stmt, cutter->body->children) {
            if (!value->is_state || !stmt_mentions(stmt, var))
                continue;
            first = first < 0 ? (int)stmt_at : first;
            join(cutter, (guint)first, stmt_at, is_sequential);
        }
    }
}

static bool is_reused(const struct pipeline *pipeline, const struct array *array)
{
    FOR_EACH(struct private_object, object, pipeline->independence->private_objects)
        if (object->base == array->base)
            return true;
    return false;
}

/* For each statement: 1 if it reads the array, and 2 if it writes. */
enum { READS = 1, WRITES = 2 };
static int *uses_of(const struct cutter *cutter, const struct array *array)
{
    int *uses = arena_alloc(cutter->body->children->len * sizeof *uses);
    FOR_EACH(struct access, access, array->accesses)
        uses[position_of(cutter, access->stmt)] |= access->is_write ? WRITES : READS;
    return uses;
}

static void order_uses(struct pipeline *pipeline, struct cutter *cutter, const int *earlier,
                       const int *later, bool is_sequential)
{
    guint count = cutter->body->children->len;
    for (guint first = 0; first < count; first++)
        for (guint second = first; second < count && earlier[first]; second++) {
            if (later[second] && (is_sequential || earlier[first] & WRITES))
                join(cutter, first, second, is_sequential);
            else if (later[second] & WRITES)
                g_array_append_val(pipeline->orders, ((struct order){ first, second }));
        }
}

static bool may_overlap(const struct independence *independence, const struct array *a,
                        const struct array *b)
{
    bool are_twins = g_ptr_array_find(independence->twins, a->base, NULL) &&
                     g_ptr_array_find(independence->twins, b->base, NULL);
    return (are_twins || !independence->arrays_are_apart) && arrays_may_overlap(a, b);
}

static void order_memory(struct pipeline *pipeline, struct cutter *cutter)
{
    g_autoptr(GPtrArray) uses = g_ptr_array_new();
    FOR_EACH(struct buffer, buffer, pipeline->buffers)
        g_ptr_array_add(uses, uses_of(cutter, buffer->array));
    FOR_EACH(struct buffer, a, pipeline->buffers)
        FOR_EACH(struct buffer, b, pipeline->buffers) {
            bool is_written = a->array->is_written || b->array->is_written;
            bool may_meet =
                a != b && is_written && may_overlap(pipeline->independence, a->array, b->array);
            a->is_aliased |= may_meet;
            if (may_meet || (a == b && is_written))
                order_uses(pipeline, cutter, uses->pdata[a_at], uses->pdata[b_at],
                           a == b && is_reused(pipeline, a->array));
        }
}

bool pipeline_cut(struct pipeline *pipeline)
{
    struct stmt *body = pipeline->loop->body;
    guint count = body->children->len;
    g_autofree bool *joins_previous = g_new0(bool, count + 1);
    g_autofree bool *is_sequential = g_new0(bool, count + 1);
    struct cutter cutter = { body, joins_previous, is_sequential };
    const GArray *conflicts = pipeline->independence->conflicts;
    for (guint i = 0; i < conflicts->len; i++) {
        const struct conflict *conflict = &g_array_index(conflicts, struct conflict, i);
        join(&cutter, position_of(&cutter, conflict->first), position_of(&cutter, conflict->second),
             true);
    }
    keep_state_together(pipeline, &cutter);
    order_memory(pipeline, &cutter);

    /* Statements without loops are pipelined as one. */
    struct stage *stage = NULL;
    bool has_loop = false, has_work = false;
    FOR_EACH(struct stmt, stmt, body->children) {
        bool is_light = !stmt_contains_loop(stmt);
        bool joins = joins_previous[stmt_at] || !has_work || stmt->kind == STMT_DECLARE ||
                     (is_light && !has_loop);
        if (!stage || !joins) {
            stage = NEW(struct stage);
            *stage = (struct stage){ .from = stmt_at, .copies = 1 };
            g_ptr_array_add(pipeline->stages, stage);
            has_loop = false;
        }
        stage->to = stmt_at + 1;
        stage->is_sequential |= is_sequential[stmt_at];
        has_loop |= !is_light;
        has_work |= stmt->kind != STMT_DECLARE;
    }
    return has_work || pipeline_refuse(pipeline, "it does nothing");
}
