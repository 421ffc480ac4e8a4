/* Has a kernel of the control core note what it writes, and what its launches write, so that
 * mirrors can stay from one launch to the next. runtime/cell/weft_ppe.h has the calls. */
#include "compiler/analysis/pointsto.h"
#include "compiler/analysis/readers.h"
#include "compiler/analysis/summary.h"
#include "compiler/scratchpad/stager.h"

enum { JOURNAL_BYTES = 272, MOST_NOTES = 8 };

struct writer {
    struct expr *journal;
    GPtrArray *launches;
    GPtrArray *mirrored; /* lvalues */
};

/* Bytes after a base, which are written only if `holds`; or anything, if that is NULL. */
struct note {
    struct expr *base, *holds;
    struct bounds bytes;
};

static bool is_launch(struct stmt *stmt, G_GNUC_UNUSED void *data)
{
    return stmt->kind == STMT_PARALLEL && stmt->staging;
}

static bool collect_launch(struct stmt *stmt, void *data)
{
    struct writer *writer = data;
    if (!is_launch(stmt, NULL))
        return false;
    g_ptr_array_add(writer->launches, stmt);
    FOR_EACH(struct mirrored, mirrored, stmt->staging->mirrored)
        g_ptr_array_add(writer->mirrored, mirrored->lvalue);
    return false;
}

static bool may_be_mirrored(const struct writer *writer, struct expr *lvalue)
{
    FOR_EACH(struct expr, mirrored, writer->mirrored)
        if (pointsto_overlap(pointsto_storage(mirrored), pointsto_storage(lvalue)))
            return true;
    return false;
}

static bool calls_may_write(const struct writer *writer, const struct region *region)
{
    FOR_EACH(struct expr, mirrored, writer->mirrored) {
        struct expr *whole = expr_deref(
            expr_cast(type_pointer(type_byte()), address_of_lvalue(mirrored, NULL).base));
        if (!expr_root_var(mirrored) && stmt_any(region->tree, stmt_may_reuse_memory, NULL))
            return true;
        FOR_EACH(struct stmt, call, region->calls)
            if (call->kind != STMT_CALL || call_may_write(call, whole))
                return true;
    }
    return false;
}

static struct note note_of(const struct region *region, const struct access *write)
{
    const struct var *object = write->address.object;
    g_autoptr(GPtrArray) needs = g_ptr_array_new();
    struct note note = { write->address.base, NULL, region_footprint(region, write, needs) };
    if (note.bytes.low && note.bytes.high && region_is_invariant(region, note.base))
        note.holds = condition_all_nonnegative(needs);
    if (!note.holds && object && object->type->size > 0)
        return (struct note){ note.base,
                              int_constant(1),
                              { poly_constant(0), poly_constant(object->type->size - 1) } };
    return note;
}

/* A launch has one note for each base. Other code has its writes apart, as those of two borders. */
static void add_note(GArray *notes, struct note note, bool joins)
{
    for (guint i = 0; i < notes->len; i++) {
        struct note *known = &g_array_index(notes, struct note, i);
        if (known->base != note.base || !known->holds || !note.holds ||
            !(joins || notes->len >= MOST_NOTES))
            continue;
        known->bytes = bounds_union(known->bytes, note.bytes);
        known->holds =
            known->bytes.low && known->bytes.high ? condition_and(known->holds, note.holds) : NULL;
        return;
    }
    g_array_append_val(notes, note);
}

static void write_notes(const struct writer *writer, const struct region *region, bool is_launch,
                        struct stmt *block)
{
    g_autoptr(GArray) notes = g_array_new(FALSE, FALSE, sizeof(struct note));
    FOR_EACH(struct access, access, region->accesses)
        if (access->is_write && !access->is_own && may_be_mirrored(writer, access->lvalue))
            add_note(notes, note_of(region, access), is_launch);
    struct expr *holds = calls_may_write(writer, region) ? NULL : int_constant(1);
    for (guint i = 0; i < notes->len; i++)
        holds = condition_and(holds, g_array_index(notes, struct note, i).holds);
    if (holds && notes->len == 0)
        return;
    struct stmt *known = stmt_block(block->loc), *anything = stmt_block(block->loc);
    for (guint i = 0; holds && i < notes->len; i++) {
        const struct note *note = &g_array_index(notes, struct note, i);
        EMIT(known, is_launch ? "weft_pieces_will_write" : "weft_will_write", writer->journal,
             main_address(note->base, poly_constant(0)),
             poly_to_expr(note->bytes.low, type_int64()),
             expr_binary_int(OP_ADD, poly_to_expr(note->bytes.high, type_int64()), 1));
    }
    EMIT(anything, is_launch ? "weft_pieces_will_write_anything" : "weft_will_write_anything",
         writer->journal);
    block_append(block, !holds                  ? anything
                        : expr_is_int(holds, 1) ? known
                                                : stmt_if(block->loc, holds, known, anything));
}

/* Notes stand before the code that they are about, so no jump out of that can pass them by. */
static void follow(const struct writer *writer, struct stmt *tree)
{
    struct stmt *child;
    for (guint at = 0; (child = stmt_child(tree, at)); at++) {
        bool launches = is_launch(child, NULL);
        if (tree->kind != STMT_BLOCK || (!launches && stmt_any(child, is_launch, NULL))) {
            follow(writer, child);
            continue;
        }
        if (child->kind == STMT_DECLARE)
            continue;
        struct stmt *notes = stmt_block(child->loc);
        g_autoptr(Region) region =
            launches ? region_of_all_pieces(child, child->body) : region_new(child);
        if (launches) {
            child->staging->journal = writer->journal;
            EMIT(notes, "weft_will_launch", writer->journal);
        }
        write_notes(writer, region, launches, notes);
        if (notes->children->len > 0)
            block_insert(tree, at++, notes);
    }
}

static bool is_read_around(const struct plan *plan, const struct stmt *site, struct stmt *body,
                           struct stmt *launch, struct expr *lvalue)
{
    g_autoptr(Region) region = region_new(body);
    FOR_EACH(struct access, access, region->accesses)
        if (!access->is_write &&
            pointsto_overlap(pointsto_storage(access->lvalue), pointsto_storage(lvalue)) &&
            (access->address.base != address_of_lvalue(lvalue, NULL).base ||
             !stmt_contains(launch, access->stmt)))
            return true;
    FOR_EACH(struct stmt, call, region->calls)
        if (call->kind != STMT_CALL || call_may_read(call, lvalue))
            return true;
    return is_read_outside(plan->program, site, lvalue);
}

void journal_follow_kernel(struct plan *plan, const struct stmt *site, struct stmt *body)
{
    g_autoptr(GPtrArray) launches = g_ptr_array_new();
    g_autoptr(GPtrArray) lvalues = g_ptr_array_new();
    struct writer writer = { NULL, launches, lvalues };
    stmt_any(body, collect_launch, &writer);
    if (lvalues->len == 0)
        return;
    FOR_EACH(struct stmt, launch, launches)
        FOR_EACH(struct mirrored, mirrored, launch->staging->mirrored)
            if (mirrored->last_put && !is_read_around(plan, site, body, launch, mirrored->lvalue))
                stmt_detach(mirrored->last_put);
    struct var *journal = var_new("journal", type_array(type_int(), JOURNAL_BYTES / 4));
    writer.journal = expr_address(expr_deref(expr_var(journal)));
    follow(&writer, body);
    struct stmt *open = stmt_block(body->loc);
    EMIT(open, "weft_journal_open", writer.journal);
    block_insert(body, 0, open);
    block_insert(body, 0, stmt_declare(body->loc, journal));
}
