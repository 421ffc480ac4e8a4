/* Keeps scalars of fixed address in registers across a loop: `image->width`, a global size, a
 * global sum. A load that the loop might never make is made only under the condition that it does,
 * since its address may be bad otherwise. */
#include "compiler/analysis/fields.h"
#include "compiler/analysis/library.h"
#include "compiler/analysis/region.h"
#include "compiler/normalize/passes.h"

struct candidate {
    struct expr *lvalue;
    struct expr *condition; /* under which it is known to be safe to touch; NULL if not known */
    bool is_written;
    struct expr *written_when; /* exactly; NULL if not known */
};

/* A record that is known to be there if the condition holds. */
struct present {
    struct expr *record, *condition;
};

struct hoisting {
    struct stmt *loop;
    GHashTable *variant; /* variables that the loop declares or assigns */
    GArray *candidates, *present;
    struct expr *reached; /* exactly when the current statement runs at all; NULL if not known */
};

static bool is_fixed(const struct hoisting *state, struct expr *expr)
{
    return !expr_any(expr, expr_is_var_in, state->variant) && !expr_reads_memory(expr);
}

/* Programs allocate a record with only the union's member, or the last array's elements, in use. */
static bool may_be_cut_off(const struct expr *part)
{
    const struct expr *around = part->operands[0];
    return part->kind == EXPR_MEMBER ? around->type->is_union && !expr_root_var(part)
                                     : around->kind == EXPR_MEMBER && field_is_open_ended(around);
}

/* As much around an lvalue as must be there with it. */
static struct expr *whole_record(struct expr *lvalue)
{
    while ((lvalue->kind == EXPR_MEMBER ||
            (lvalue->kind == EXPR_INDEX && lvalue->operands[1]->kind == EXPR_INT &&
             lvalue->operands[0]->type->kind == TYPE_ARRAY && lvalue->operands[1]->value >= 0 &&
             lvalue->operands[1]->value < lvalue->operands[0]->type->count)) &&
           !may_be_cut_off(lvalue))
        lvalue = lvalue->operands[0];
    return lvalue;
}

static struct expr *safe_when(struct hoisting *state, struct expr *lvalue, bool certain)
{
    struct expr *record = whole_record(lvalue);
    if (record->kind == EXPR_VAR)
        return expr_int(type_int(), 1);
    for (guint i = 0; i < state->present->len; i++)
        if (g_array_index(state->present, struct present, i).record == record)
            return g_array_index(state->present, struct present, i).condition;
    if (!certain || !state->reached)
        return NULL;
    g_array_append_val(state->present, ((struct present){ record, state->reached }));
    return state->reached;
}

/* The address may divide, as in rows[(i + 1) % n]: it is computed only if the loop would. */
static struct candidate *note_use(struct hoisting *state, struct expr *lvalue, bool certain)
{
    if (!type_is_scalar(lvalue->type) || expr_is_register(lvalue) ||
        (lvalue->kind == EXPR_MEMBER && lvalue->field->width_bits) ||
        !is_fixed(state, expr_address(lvalue)))
        return NULL;
    struct expr *condition = safe_when(state, lvalue, certain);
    for (guint i = 0; i < state->candidates->len; i++) {
        struct candidate *known = &g_array_index(state->candidates, struct candidate, i);
        if (known->lvalue != lvalue)
            continue;
        if (known->condition && !expr_is_int(known->condition, 1) && known->condition != condition)
            known->condition = condition && known->condition->weight < 200
                                   ? expr_binary(OP_LOGICAL_OR, known->condition, condition)
                                   : NULL;
        return known;
    }
    g_array_append_val(state->candidates, ((struct candidate){ lvalue, condition, false, NULL }));
    return &g_array_index(state->candidates, struct candidate, state->candidates->len - 1);
}

static void note_read(struct expr *lvalue, bool certain, void *state)
{
    note_use(state, lvalue, certain);
}

static bool may_not_return(struct stmt *stmt, G_GNUC_UNUSED void *data)
{
    if (stmt->kind != STMT_CALL)
        return false;
    const struct library_function *known = library_callee(stmt);
    const struct function *callback = library_callback(stmt);
    return !known || known->kind == LIBRARY_ABORT || known->kind == LIBRARY_ORDERED ||
           (callback && stmt_contains_kind(callback->body, STMT_CALL));
}

static bool may_stop(struct stmt *stmt)
{
    return stmt_jumps_out(stmt) || stmt_any(stmt, may_not_return, NULL);
}

static void survey(struct hoisting *state, struct stmt *stmt);

static void survey_under(struct hoisting *state, struct stmt *block, struct expr *condition)
{
    struct expr *outside = state->reached;
    guint present = state->present->len;
    state->reached = outside && condition && is_fixed(state, condition) && !expr_may_trap(condition)
                         ? expr_binary(OP_LOGICAL_AND, outside, condition)
                         : NULL;
    survey(state, block);
    state->reached = outside;
    g_array_set_size(state->present, present);
}

/* The condition for a loop's first iteration, in terms of the values on entry. */
static struct expr *entry_condition(const struct stmt *loop)
{
    if (loop->kind == STMT_FOR)
        return expr_binary(OP_LT, loop->lower, loop->upper);
    return loop->tests_last ? expr_int(type_int(), 1) : loop->value;
}

static void survey(struct hoisting *state, struct stmt *stmt)
{
    struct expr *reached = state->reached;
    if (stmt->tests_last && may_stop(stmt->body))
        state->reached = NULL;
    stmt_visit_own_reads(stmt, note_read, state);
    state->reached = reached;
    struct candidate *written = stmt->target ? note_use(state, stmt->target, true) : NULL;
    if (written) {
        struct expr *before = written->is_written ? written->written_when : expr_int(type_int(), 0);
        written->written_when =
            before && state->reached ? expr_binary(OP_LOGICAL_OR, before, state->reached) : NULL;
        written->is_written = true;
    }
    if (stmt->kind == STMT_IF) {
        survey_under(state, stmt->body, stmt->value);
        survey_under(state, stmt->otherwise, expr_unary(OP_NOT, stmt->value));
    } else if (stmt_is_loop(stmt)) {
        survey_under(state, stmt->body, entry_condition(stmt));
    } else if (stmt->kind == STMT_BLOCK) {
        guint present = state->present->len;
        FOR_EACH(struct stmt, child, stmt->children) {
            survey(state, child);
            if (state->reached && may_stop(child))
                state->reached = NULL;
        }
        g_array_set_size(state->present, present);
    }
}

struct rival_search {
    struct expr *lvalue;
    bool found;
};

static void note_rival(struct expr *lvalue, G_GNUC_UNUSED bool certain, void *data)
{
    struct rival_search *search = data;
    search->found |=
        lvalue != search->lvalue && !expr_is_register(lvalue) && may_alias(lvalue, search->lvalue);
}

/* Whether the statement may touch the same memory under another name. */
static bool has_rival(struct stmt *stmt, void *lvalue)
{
    struct rival_search search = { lvalue, false };
    stmt_visit_own_reads(stmt, note_rival, &search);
    if (stmt->target)
        note_rival(stmt->target, true, &search);
    return search.found || (stmt->kind == STMT_CALL &&
                            (call_may_read(stmt, lvalue) || call_may_write(stmt, lvalue)));
}

/* As b[i] is, in a loop that runs over the elements after it. */
static bool is_clear_of_rivals(struct stmt *loop, struct expr *lvalue)
{
    if (loop->kind != STMT_FOR || stmt_contains_loop(loop->body) ||
        stmt_contains_kind(loop, STMT_CALL))
        return false;
    g_autoptr(Region) region = region_new(loop);
    struct address own = address_of_lvalue(lvalue, NULL);
    FOR_EACH(struct access, access, region->accesses) {
        if (access->lvalue == lvalue || !may_alias(access->lvalue, lvalue))
            continue;
        struct bounds bytes = region_footprint(region, access, NULL);
        struct poly *above = poly_plus(poly_sub(bytes.low, own.offset), -lvalue->type->size);
        struct poly *below = poly_plus(poly_sub(own.offset, bytes.high), -1);
        if (access->address.base != own.base ||
            (poly_range(above).low < 0 && poly_range(below).low < 0))
            return false;
    }
    return true;
}

static bool stores_down_column(struct stmt *loop, void *table)
{
    for (guint at = 0; loop->kind == STMT_FOR && at < loop->body->children->len; at++) {
        struct expr *target = block_at(loop->body, at)->target;
        struct expr *row = target ? address_of_lvalue(target, NULL).base : NULL;
        if (row && row->kind == EXPR_INDEX && row->operands[0] == table &&
            expr_mentions(row, loop->var))
            return true;
    }
    return false;
}

/* Under another name, one row of such a table would only be found to overlap the columns. */
static bool is_row_among_columns(struct stmt *loop, struct expr *lvalue)
{
    return lvalue->kind == EXPR_INDEX && lvalue->type->kind == TYPE_POINTER &&
           stmt_any(loop->body, stores_down_column, lvalue->operands[0]);
}

static bool can_keep(struct stmt *loop, const struct candidate *candidate, bool stores)
{
    if (!candidate->condition || is_row_among_columns(loop, candidate->lvalue))
        return false;
    if (!candidate->is_written)
        return !tree_may_change(loop, candidate->lvalue);
    /* Storing back a value that the loop left alone must not be noticed. */
    const struct object_set *storage = pointsto_storage(candidate->lvalue);
    bool may_be_literal = candidate->lvalue->type->size == 1 && !expr_root_var(candidate->lvalue);
    bool may_store =
        !program_habits()->starts_threads && storage && !storage->unknown && !may_be_literal;
    for (int i = 0; may_store && i < storage->count; i++)
        may_store = !storage->members[i]->var || !storage->members[i]->var->is_const;
    return stores && (may_store || candidate->written_when) && !stmt_jumps_out(loop) &&
           (!stmt_any(loop, has_rival, candidate->lvalue) ||
            is_clear_of_rivals(loop, candidate->lvalue));
}

static const char *name_for(const struct expr *lvalue)
{
    if (lvalue->kind == EXPR_MEMBER && lvalue->field->name && *lvalue->field->name)
        return lvalue->field->name;
    return lvalue->kind == EXPR_VAR ? lvalue->var->name
           : lvalue->count          ? name_for(lvalue->operands[0])
                                    : "held";
}

static void keep_in_register(struct stmt *before, struct stmt *loop, struct stmt *after,
                             const struct candidate *candidate)
{
    struct expr *lvalue = candidate->lvalue;
    struct expr *zero = expr_cast(lvalue->type, expr_int(type_int(), 0));
    struct expr *held =
        block_let(before, name_for(lvalue), expr_select(candidate->condition, lvalue, zero));
    pointsto_adopt(held->var, lvalue);
    held->var->is_hoisted = true;
    held->var->is_one_load = !candidate->is_written;
    held->var->likely = lvalue->kind == EXPR_VAR ? lvalue->var->likely : field_usual_value(lvalue);
    stmt_replace_value(loop, lvalue, held);
    if (candidate->is_written)
        block_append(
            after, stmt_if(loop->loc,
                           candidate->written_when ? candidate->written_when : candidate->condition,
                           stmt_assign(loop->loc, lvalue, held), NULL));
}

struct earlier_reads {
    GArray *present;
    const struct stmt *block;
    guint at, end; /* the statement that reads, and the loop */
};

static bool is_assigned_since(struct expr *expr, void *data)
{
    const struct earlier_reads *reads = data;
    for (guint at = reads->at; expr->kind == EXPR_VAR && at < reads->end; at++)
        if (stmt_assigns(block_at(reads->block, at), expr->var))
            return true;
    return false;
}

static void note_present(struct expr *record, struct earlier_reads *reads)
{
    struct expr *address = expr_address(record);
    if (!expr_reads_memory(address) && !expr_any(address, is_assigned_since, reads))
        g_array_append_val(reads->present, ((struct present){ record, expr_int(type_int(), 1) }));
}

static void note_earlier_read(struct expr *lvalue, bool certain, void *reads)
{
    struct expr *record = whole_record(lvalue);
    if (certain && record->type->kind == TYPE_RECORD)
        note_present(record, reads);
}

static bool may_release_memory(struct stmt *stmt, G_GNUC_UNUSED void *data)
{
    const struct library_function *known = stmt->kind == STMT_CALL ? library_callee(stmt) : NULL;
    return stmt->kind >= STMT_OPAQUE ||
           (stmt->kind == STMT_CALL && !stmt->is_last_resort &&
            !(known && (known->kind == LIBRARY_PURE || known->kind == LIBRARY_MATH)) &&
            !stmt_calls_library(stmt, "malloc calloc memset memcpy"));
}

/* A record that the assignments before a loop have read is there, as is what they store. */
static void add_records_read_before(GArray *present, const struct stmt *block, guint end)
{
    enum { MOST_STATEMENTS = 48 };
    for (guint at = end; at-- > end - MIN(end, MOST_STATEMENTS);) {
        struct stmt *stmt = block_at(block, at);
        if (stmt_any(stmt, may_release_memory, NULL))
            return;
        if (stmt->kind != STMT_ASSIGN)
            continue;
        struct earlier_reads reads = { present, block, at, end };
        stmt_visit_own_reads(stmt, note_earlier_read, &reads);
        if (stmt->target && stmt->target->kind == EXPR_INDEX)
            note_present(whole_record(stmt->target), &reads);
    }
}

static bool hoist_once(struct stmt *before, struct stmt *loop, struct stmt *after, bool stores,
                       GArray *known)
{
    g_autoptr(GHashTable) variant = stmt_declared_vars(loop);
    g_autoptr(GHashTable) assigned = stmt_assigned_registers(loop);
    g_autoptr(GList) vars = g_hash_table_get_keys(assigned);
    for (GList *var = vars; var; var = var->next)
        g_hash_table_add(variant, var->data);
    g_autoptr(GArray) candidates = g_array_new(false, false, sizeof(struct candidate));
    g_autoptr(GArray) present = g_array_copy(known);
    struct hoisting state = { loop, variant, candidates, present, expr_int(type_int(), 1) };
    survey(&state, loop);
    bool changed = false;
    for (guint i = 0; i < candidates->len; i++) {
        struct candidate *candidate = &g_array_index(candidates, struct candidate, i);
        if (can_keep(loop, candidate, stores)) {
            keep_in_register(before, loop, after, candidate);
            changed = true;
        }
    }
    return changed;
}

static struct stmt *hoist_knowing(struct stmt *loop, bool stores, GArray *present)
{
    enum { MAX_POINTER_DEPTH = 5 };
    struct stmt *before = stmt_block(loop->loc), *after = stmt_block(loop->loc);
    for (int depth = 0;
         depth < MAX_POINTER_DEPTH && hoist_once(before, loop, after, stores, present);)
        depth++;
    if (!before->children->len)
        return loop;
    struct stmt *moved = stmt_detach(loop);
    g_ptr_array_extend(loop->children, before->children, NULL, NULL);
    block_append(loop, moved);
    block_append(loop, after);
    return moved;
}

struct stmt *hoist_memory(struct stmt *loop, bool stores)
{
    g_autoptr(GArray) present = g_array_new(false, false, sizeof(struct present));
    return hoist_knowing(loop, stores, present);
}

void hoist_outermost(struct stmt *tree)
{
    if (stmt_is_loop(tree)) {
        hoist_memory(tree, true);
        return;
    }
    struct stmt *child;
    for (guint at = 0; (child = stmt_child(tree, at)); at++) {
        if (tree->kind != STMT_BLOCK || !stmt_is_loop(child)) {
            hoist_outermost(child);
            continue;
        }
        g_autoptr(GArray) present = g_array_new(false, false, sizeof(struct present));
        add_records_read_before(present, tree, at);
        hoist_knowing(child, true, present);
    }
}
