#include "compiler/scratchpad/mirrors.h"

enum { MAX_SLOTS = 8 };

/* An array that may get a mirror. */
struct candidate {
    struct expr *family;
    const struct access *first;
    struct bounds bytes; /* that a piece touches; for a task graph, all pieces */
    struct bounds own;   /* that no other piece writes, if the array is written */
    struct expr *is_own; /* whether that holds */
    bool is_overwritten; /* by the first task that uses it */
    bool has_sure_bytes;
    bool is_refused;
};

static struct candidate *candidate_of(struct stager *stager, const struct access *access)
{
    struct expr *family = stager_family(stager, access->address);
    FOR_EACH(struct candidate, candidate, stager->candidates)
        if (candidate->family == family)
            return candidate;
    struct candidate *candidate = NEW(struct candidate);
    *candidate =
        (struct candidate){ family, access, .is_own = int_constant(1), .has_sure_bytes = true };
    g_ptr_array_add(stager->candidates, candidate);
    return candidate;
}

static bool is_written(const struct stager *stager, const struct candidate *candidate)
{
    return stager_is_written(stager, candidate->first->address);
}

/* Whether pieces may pass the statement's data to one another. */
static bool orders(struct stmt *stmt, void *user)
{
    if (stmt->kind == STMT_ORDERED)
        return !stmt->any_order || stmt_contains(stmt, user);
    return stmt->kind == STMT_EVALUATE && stmt_synchronizes(stmt);
}

static struct bounds widened(struct bounds known, struct bounds more, bool is_first)
{
    return is_first ? more : bounds_union(known, more);
}

/* Bounds that rest on an assumption will do: the runtime finds a window that lies outside them. */
static void add_access(struct stager *stager, const struct region *piece,
                       const struct access *access)
{
    struct candidate *candidate = candidate_of(stager, access);
    const struct var *object = access->address.object;
    g_autoptr(GPtrArray) hopes = g_ptr_array_new();
    struct bounds bytes = region_footprint(piece, access, hopes);
    if ((!bytes.low || !bytes.high) && object && object->type->size > 0)
        bytes = (struct bounds){ poly_constant(0), poly_constant(object->type->size - 1) };
    candidate->bytes = widened(candidate->bytes, bytes, access == candidate->first);
    candidate->has_sure_bytes &= hopes->len == 0;
    if (access->is_write) {
        candidate->own = widened(candidate->own, bytes, !candidate->own.low);
        candidate->is_own = condition_and(candidate->is_own, condition_all_nonnegative(hopes));
    }
    candidate->is_refused |=
        access->address.base != candidate->first->address.base ||
        !region_is_invariant(piece, access->address.base) || !bounds_extent(candidate->bytes) ||
        (access->is_write && (!bounds_extent(candidate->own) || !candidate->is_own)) ||
        (!stager->tasks && is_written(stager, candidate) &&
         stmt_any(piece->tree, orders, access->stmt));
}

/* With writes in [c * first + a, c * end + b] and c >= 0, earlier pieces stay at or below
 * c * first + b, and later ones at or above c * end + a. */
static bool find_own_part(const struct stager *stager, struct candidate *candidate)
{
    struct var *first = stager->parallel->var, *end = stager->parallel->end;
    struct poly *slope, *end_slope, *a, *b;
    if (!poly_split(candidate->own.low, expr_var(first), &slope, &a) ||
        !poly_split(candidate->own.high, expr_var(end), &end_slope, &b) || !slope || !end_slope ||
        !a || !b || slope->count == 0 || !poly_equal(slope, end_slope))
        return false;
    const struct poly *steady[] = { slope, a, b };
    for (size_t i = 0; i < G_N_ELEMENTS(steady); i++)
        if (poly_mentions(steady[i], first) || poly_mentions(steady[i], end))
            return false;
    candidate->own.low = poly_plus(poly_add(poly_mul(slope, poly_atom(expr_var(first))), b), 1);
    candidate->own.high = poly_plus(poly_add(poly_mul(slope, poly_atom(expr_var(end))), a), -1);
    candidate->is_own = condition_and(candidate->is_own, condition_nonnegative(slope));
    return candidate->own.low && candidate->own.high && candidate->is_own;
}

static bool may_fit(const struct stager *stager, const struct candidate *candidate)
{
    struct expr *extent = poly_to_expr(bounds_extent(candidate->bytes), type_int64());
    int64_t bytes;
    return !poly_is_constant(poly_from_expr(stager_in_first_piece(stager, extent), NULL), &bytes) ||
           bytes <= stager->machine->data_bytes;
}

static const struct macro_task *first_user(const struct stager *stager, struct expr *family)
{
    FOR_EACH(struct macro_task, task, stager->tasks)
        if (g_hash_table_contains(task->used, family))
            return task;
    g_assert_not_reached();
}

void stager_find_mirrors(struct stager *stager)
{
    if (!stager->machine->keeps_windows || stager->fusion != FUSION_AUTO || stager->has_one_family)
        return;
    if (stager->parallel->schedule == SCHEDULE_DYNAMIC)
        stager->tasks = stager_find_chains(stager);
    if (!stager->tasks && (stager->parallel->schedule != SCHEDULE_STATIC || !stager->plan->stay))
        return;
    g_autoptr(Region) piece = region_new(stager->staging->body);
    FOR_EACH(struct access, access, piece->accesses)
        if (!stager_is_local(stager, access->address))
            add_access(stager, piece, access);
    FOR_EACH(struct candidate, candidate, stager->candidates) {
        candidate->is_refused = candidate->is_refused || !may_fit(stager, candidate);
        if (candidate->is_refused || !is_written(stager, candidate))
            continue;
        if (stager->tasks) {
            candidate->own = candidate->bytes;
            candidate->is_overwritten =
                candidate->has_sure_bytes &&
                task_overwrites(stager, first_user(stager, candidate->family), candidate->family,
                                candidate->bytes);
        } else {
            candidate->is_refused = !find_own_part(stager, candidate);
        }
    }
}

bool stager_may_mirror(const struct stager *stager, struct address address)
{
    FOR_EACH(struct candidate, candidate, stager->candidates)
        if (candidate->family == stager_family(stager, address))
            return !candidate->is_refused;
    return false;
}

/* Bytes between which all that the tile touches of the window can be read, or none. */
static struct bounds readable_bytes(const struct window *window)
{
    const struct var *object = window->address.object;
    struct bounds sure = { NULL, NULL }, all = sure;
    if (object && object->type->size > 0)
        return (struct bounds){ poly_constant(0), poly_constant(object->type->size - 1) };
    bool has_sure = false;
    FOR_EACH(struct member, member, window->members) {
        all = widened(all, member->footprint->bytes, member_at == 0);
        if (member->footprint->is_regular)
            sure = widened(sure, member->footprint->bytes, !has_sure);
        has_sure |= member->footprint->is_regular;
    }
    bool is_known = bounds_extent(sure) && bounds_extent(all) && poly_equal(sure.low, all.low) &&
                    poly_equal(sure.high, all.high);
    return is_known ? sure : (struct bounds){ NULL, NULL };
}

static bool can_lie_in_mirror(const struct stager *stager, const struct window_code *code)
{
    const struct window *window = code->window;
    return !code->is_table && !code->has_own_pitch && !window->runs && readable_bytes(window).low &&
           (code->is_alone || !stager_is_written(stager, window->address));
}

/* Those that can lie in a mirror. Of an array that is written, that must be all. */
static GPtrArray *windows_of(const struct stager *stager, const struct candidate *candidate)
{
    GPtrArray *codes = g_ptr_array_new();
    bool has_all = !g_hash_table_contains(stager->cached, candidate->family);
    FOR_EACH(struct window_code, code, stager->window_codes) {
        if (stager_family(stager, code->window->address) != candidate->family)
            continue;
        if (can_lie_in_mirror(stager, code))
            g_ptr_array_add(codes, code);
        else
            has_all = false;
    }
    if (!has_all && is_written(stager, candidate))
        g_ptr_array_set_size(codes, 0);
    return codes;
}

static bool is_filled(const struct window *window)
{
    if (window->is_read || window->pitch || !window->shapes || window->shapes->len != 1)
        return false;
    const struct shape *shape = window->shapes->pdata[0];
    return shape->strides->len == 0 && poly_equal(shape->column, window->box.columns.low) &&
           poly_equal(shape->width, bounds_extent(window->box.columns));
}

static struct stmt *label(struct srcloc loc, struct address address)
{
    struct expr *none = expr_float(type_float(4), "-1.0f");
    return stmt_evaluate(loc, NULL,
                         PRIMITIVE(type_void(), "WEFT_DMA_SITE", string_constant(loc.file),
                                   int_constant(loc.line), string_constant(address_name(address)),
                                   string_constant("kept"), none, none, none));
}

/* `stmt` becomes `if (!call) stmt`. */
static void put_behind(struct stmt *stmt, struct expr *call)
{
    struct stmt *moved = stmt_detach(stmt);
    struct expr *is_done = block_let(stmt, "is_done", int_constant(0));
    block_append(stmt, stmt_evaluate(stmt->loc, is_done, call));
    block_append(stmt, stmt_if(stmt->loc, expr_unary(OP_NOT, is_done), moved, NULL));
}

static struct expr *address_after(struct expr *base, const struct poly *last)
{
    return main_address(base, poly_plus(last, 1));
}

static void move_into_mirror(const struct window_code *code, struct expr *slot, bool defers)
{
    const struct window *window = code->window;
    struct bounds bytes = readable_bytes(window);
    put_behind(code->gets,
               PRIMITIVE(type_int(), "weft_fetch_mirrored", code->level, int_constant(code->index),
                         main_address(window->address.base, bytes.low),
                         address_after(window->address.base, bytes.high), slot,
                         int_constant(is_filled(window))));
    block_insert(code->gets, 0, label(code->loc, window->address));
    loop_note_transform(code->loop, "keep");
    for (guint i = 0; defers && i < code->puts->len; i++) {
        struct stmt *put = code->puts->pdata[i];
        struct expr **operands = put->value->operands;
        put_behind(put,
                   PRIMITIVE(type_int(), "weft_mirror_defers", slot, operands[2], operands[3]));
    }
}

static void open_mirror(const struct stager *stager, const struct candidate *candidate,
                        struct expr *slot, struct stmt *block)
{
    struct expr *base = candidate->first->address.base,
                *start = main_address(base, poly_constant(0));
    struct expr *own_low = start, *own_high = start;
    if (is_written(stager, candidate)) {
        own_low = main_address(base, candidate->own.low);
        own_high =
            expr_select(candidate->is_own, address_after(base, candidate->own.high), own_low);
    }
    block_insert(
        block, 0,
        stmt_evaluate(block->loc, NULL,
                      PRIMITIVE(type_void(), "weft_mirror_open", slot, start,
                                main_address(base, candidate->bytes.low),
                                address_after(base, candidate->bytes.high), own_low, own_high)));
}

/* Before the task says that it is done. */
static struct stmt *put_deferred(const struct candidate *candidate, struct expr *slot,
                                 struct stmt *turn)
{
    struct stmt *block = stmt_block(turn->loc);
    block_append(block, label(turn->loc, candidate->first->address));
    EMIT(block, "weft_mirror_put", slot);
    block_insert(turn, turn->children->len - 1, block);
    return block;
}

/* The tasks that may use a mirror: all writers must be on their core, and another of its tasks, or
 * a later launch, must find something there. */
static GPtrArray *mirroring_tasks(const struct stager *stager, struct expr *family, bool *are_all)
{
    GPtrArray *found = g_ptr_array_new();
    *are_all = true;
    FOR_EACH(struct macro_task, task, stager->tasks) {
        if (!g_hash_table_contains(task->used, family))
            continue;
        bool has_writers = true, is_reused = stager->plan->stay != NULL;
        FOR_EACH(struct macro_task, other, stager->tasks) {
            bool is_near = other->home == task->home;
            has_writers &= is_near || !g_hash_table_contains(other->written, family);
            is_reused |= is_near && other != task && g_hash_table_contains(other->used, family);
        }
        if (has_writers && is_reused)
            g_ptr_array_add(found, task);
        else
            *are_all = false;
    }
    return found;
}

static bool mirror_in_tasks(const struct stager *stager, const struct candidate *candidate,
                            const GPtrArray *codes, struct expr *slot, struct mirrored *mirrored)
{
    bool are_all;
    g_autoptr(GPtrArray) tasks = mirroring_tasks(stager, candidate->family, &are_all);
    bool defers = are_all && tasks->len > 1 && is_written(stager, candidate);
    FOR_EACH(struct macro_task, task, tasks) {
        FOR_EACH(struct window_code, code, codes)
            if (stmt_contains(task->turn, code->gets))
                move_into_mirror(code, slot, defers);
        open_mirror(stager, candidate, slot, task->turn);
        if (defers && task_at == tasks->len - 1) {
            struct stmt *put = put_deferred(candidate, slot, task->turn);
            mirrored->last_put = candidate->is_overwritten ? put : NULL;
        }
    }
    return tasks->len > 0;
}

static bool mirror_in_pieces(const struct stager *stager, const struct candidate *candidate,
                             const GPtrArray *codes, struct expr *slot)
{
    FOR_EACH(struct window_code, code, codes)
        move_into_mirror(code, slot, false);
    open_mirror(stager, candidate, slot, stager->staging->body);
    return true;
}

void stager_use_mirrors(struct stager *stager)
{
    struct staging *staging = stager->staging;
    FOR_EACH(struct candidate, candidate, stager->candidates) {
        if (candidate->is_refused || staging->mirrored->len == MAX_SLOTS)
            continue;
        g_autoptr(GPtrArray) codes = windows_of(stager, candidate);
        struct expr *slot = int_constant(staging->mirrored->len);
        struct mirrored mirrored = { .lvalue = candidate->first->lvalue };
        if (codes->len == 0 ||
            !(stager->tasks ? mirror_in_tasks(stager, candidate, codes, slot, &mirrored)
                            : mirror_in_pieces(stager, candidate, codes, slot)))
            continue;
        g_ptr_array_add(staging->mirrored, arena_copy(&mirrored, sizeof mirrored));
    }
    if (!stager->tasks || staging->mirrored->len == 0)
        return;
    staging->homes = g_array_new(FALSE, FALSE, sizeof(int));
    FOR_EACH(struct macro_task, task, stager->tasks)
        g_array_append_val(staging->homes, task->home);
}
