#include "jobs/output/hints.h"

namespace headroom {

std::string_view HintFor(Reason reason) {
  switch (reason) {
    case Reason::kInternalError:
      return "This is a bug in Headroom. Report it, with the job's log.";
    case Reason::kInvalidSpec:
      return "Correct the field or flag that the message names.";
    case Reason::kAccessDenied:
      return "Check the user and password, and give the account the grants of "
             "docs/reference/grants.md.";
    case Reason::kHostUnreachable:
      return "Check the host and port, that the server is up, and any NetworkPolicy.";
    case Reason::kTlsFailed:
      return "Check the TLS mode, the CA, and that the certificate names the host.";
    case Reason::kServerLost:
      return "Read the server's log for a restart or a kill.";
    case Reason::kUnsupportedServer:
      return "Use a server that can do what the message names, or do without that.";
    case Reason::kSqlFailed:
      return "The message quotes the server. Remove that cause.";
    case Reason::kLockTimeout:
      return "Find the session or process that holds the lock, and let it end.";
    case Reason::kQuotaExceeded:
      return "Raise the server's memory limit, or a quota set in sessionVariables.";
    case Reason::kMemoryLimitTooSmall:
      return "Raise the memory limit to what the message names.";
    case Reason::kRowTooLarge:
      return "Raise the limit that the message names, or leave the table out with tables.";
    case Reason::kNoTablesMatched:
      return "Check the rules in tables, and that the account can see those tables.";
    case Reason::kSourceChanged:
      return "Keep migrations and other imports apart from this job.";
    case Reason::kStorageFailed:
      return "Check the free space and the rights on the volume, or the bucket and its keys.";
    case Reason::kFolderInUse:
      return "Choose a new or empty folder.";
    case Reason::kDumpNotFound:
      return "Check the path or the prefix. headroom list shows the dumps there.";
    case Reason::kDumpIncomplete:
      return "Let the dump finish, or import another one.";
    case Reason::kDumpDamaged:
      return "Restore the file from another copy, or dump again.";
    case Reason::kUnsupportedDump:
      return "Upgrade Headroom, or dump again in a form that it reads.";
    case Reason::kTableExists:
      return "Set ifExists or dropExtras as the message says, or import under another name with "
             "rename.";
    case Reason::kRowRejected:
      return "Make the table's column hold the value, or correct the row in the file.";
    case Reason::kAnalyzeFailed:
      return "The message says why for each table. Remove that cause.";
    case Reason::kInterrupted:
      return "Something stopped the job from outside; the message says what, if known.";
    case Reason::kTransientError:
      return "Run it again when the server is less busy.";
    case Reason::kSnapshotGone:
      return "Raise tidb_gc_life_time above the time that the dump takes.";
    case Reason::kUnsupportedSchema:
      return "Do as the message says, or leave those objects out with tables.";
    case Reason::kBlockedOthers:
      return "Keep migrations and dumps apart, or raise maxBlockTime.";
    case Reason::kRowsDiffer:
      return "Look for the orphans that the message names, or for a trigger or a client that "
             "changes the table.";
    case Reason::kTableMissing:
      return "Import the schema first.";
    case Reason::kStorageUnreachable:
      return "Check the S3 endpoint, that the store is up, and any NetworkPolicy.";
    case Reason::kDeadlineExceeded:
      return "Raise deadline. The plan and the last progress say what held the job back.";
    case Reason::kNoProgress:
      return "Look for a lock in the server's process list, or raise stallTimeout above the "
             "longest statement.";
    case Reason::kPartial:
      return "The dump restores. For a whole one, give the grant or set the omit value that the "
             "message names, and start a new dump. After a break in an archive, take a new dump.";
    case Reason::kWrongKey:
      return "Give the private key of one of the dump's recipients, which headroom inspect lists.";
    case Reason::kDefinitionsDiffer:
      return "Test on a server of the source's version and settings. If it fails there too, do not "
             "rely on this dump.";
    case Reason::kCheckFailed:
      return "Run the query on the source. If it holds there, do not rely on this dump.";
    case Reason::kPointOutOfReach:
      return "Choose a point within what the message names, or let the archive catch up.";
  }
  return "";
}

}  // namespace headroom
