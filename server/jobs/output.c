#include "server/jobs/output.h"

#include "api/bounds.h"
#include "server/store/blobs.h"

bool output_append(struct txn *txn, gint64 seq, const json_t *piece)
{
    const char *stream = get_text(piece, "stream"), *base64 = get_text(piece, "base64");
    if (!stream || !base64 || !g_strv_contains(KEYS("stdout", "stderr"), stream))
        return false;
    gint64 kept = db_integer(txn->db, "SELECT max(stop) FROM output WHERE job = ?1 AND stream = ?2",
                             INT(seq), TEXT(stream));
    gint64 start = get_int(piece, "offset");
    if (start < 0 || start > kept)
        return false;
    gsize length;
    g_autofree guchar *bytes = g_base64_decode(base64, &length);
    gint64 stop = MIN(start + (gint64)length, LIMIT_LIVE_OUTPUT_BYTES);
    if (stop <= kept)
        return false;
    db_run(txn->db, "INSERT INTO output VALUES (?1, ?2, ?3, ?4)", INT(seq), TEXT(stream), INT(stop),
           BYTES(bytes + (kept - start), stop - kept));
    return true;
}

GBytes *output_read(struct txn *txn, const struct job *job, const char *stream, gint64 offset,
                    size_t length)
{
    const json_t *artifact = job->progress ? NULL : job_artifact(job->document, stream);
    if (artifact)
        return blobs_read(txn, get_text(artifact, "sha256"), offset, length);

    json_t *pieces = db_run(txn->db,
                            "SELECT stop, content FROM output WHERE job = ?1 AND stream = ?2"
                            " AND stop > ?3 ORDER BY stop",
                            INT(job->seq), TEXT(stream), INT(offset));
    GString *bytes = g_string_new(NULL);
    size_t i;
    json_t *piece;
    json_array_foreach(pieces, i, piece) {
        const json_t *content = json_object_get(piece, "content");
        gint64 size = (gint64)json_string_length(content);
        gint64 fresh = MIN(size, get_int(piece, "stop") - offset);
        g_string_append_len(bytes, json_string_value(content) + size - fresh, fresh);
    }
    return g_string_free_to_bytes(g_string_truncate(bytes, length));
}
