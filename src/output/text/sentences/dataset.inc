{"unknown-aws-profile",
 "AWS_PROFILE is '{name}', which is in neither ~/.aws/credentials nor ~/.aws/config. Correct it "
 "or unset it."},
{"partial-aws-credentials",
 "the AWS credentials lack their key id or their secret. Set both AWS_ACCESS_KEY_ID and "
 "AWS_SECRET_ACCESS_KEY, or neither; the same goes for the profile in ~/.aws/credentials."},
{"odd-aws-credentials",
 "the AWS key id or session token holds a space or an odd character. Copy it again, into the "
 "variable or ~/.aws/credentials."},
{"bad-aws-endpoint", "AWS_ENDPOINT_URL must start with https:// or http://."},
{"not-a-listing", "the server's reply is no listing of a bucket. Check AWS_ENDPOINT_URL."},
{"bad-bucket-name",
 "--data: a bucket's name holds only letters, digits, dots and hyphens. Write it like "
 "s3://bucket/prefix, with no credentials in it."},
{"bad-aws-region",
 "'{region}' is not an AWS region. Correct AWS_REGION, or the region in ~/.aws/config."},
{"object-changed", "changed or removed since it was listed"},
{"bucket-unreachable", "cannot reach {url}: {cause}. Check the network, and AWS_ENDPOINT_URL."},
{"listing-timed-out",
 "the time limit ended the listing of {url} after {seen:number} objects, and S3 does not say how "
 "many follow. Give --samples N or --data-size SIZE, or raise --time-limit."},
{"object-archived", "archived; restore it first"},
{"not-a-prefix",
 "--data {pattern} is no folder or object. Did you mean {folder}? To take all that start so, end "
 "it with *."},
{"data-in-several-places",
 "--data names several places. Name one bucket, or files on this machine."},
{"empty-prefix", "--data: there is nothing at {url}. Check the prefix or the range."},
{"bucket-timed-out",
 "the time limit ended before the bucket had sent one whole file. Raise --time-limit, or check "
 "the network."},
{"no-image-in-time",
 "the time limit ended before any image was found in {name}. Raise --time-limit."},
{"no-files", "It holds no files, hidden ones aside."},
{"skipped-such-as", "Skipped {skipped_count}, such as {path} ({reason})."},
{"no-usable-images",
 "no usable images, audio, video or text in {name}. {found} --data reads those loose, in shards "
 "({formats}), in zip archives, in Parquet or Arrow, or from a list of paths. Text, tables and shards "
 "in a zip must be unpacked. For anything else, "
 "have your own loader timed: --loader FILE.py:FUNC."},
{"unreadable-bytes",
 "most of the bytes are in files that --data cannot read. If those are the dataset, have your "
 "own loader timed: --loader FILE.py:FUNC."},
{"not-an-image", "not a JPEG, PNG, WebP, TIFF, BMP or PPM image"},
{"checking-files", "checking: {done} of {all} files"},
{"scan-timed-out",
 "the time limit ended the scan after {files_seen:number} files, so the count of {count} samples "
 "is extrapolated. Give --samples, or raise --time-limit."},
{"unusable-files",
 "some of the files that were opened are unusable, so the count of {count} samples is "
 "extrapolated from them. Give --samples if you know it."},
{"not-a-regular-file", "not a regular file"},
{"image-file-too-large", "over 1 GiB, which is too large to be an image"},
{"too-many-names",
 "--data stands for over {max_names} names or {max_globs} globs. Name their folder."},
{"no-such-data", "--data {path}: {cause}. Check the path; for a shipped dataset use --dataset."},
{"range-has-gap",
 "--data {pattern} includes {path}, which is missing. Restore it, or narrow the range."},
{"glob-matches-nothing", "--data {path} matches no file. Check the pattern."},
{"not-a-range", "--data {pattern}: '{{{inside}}}' is not a range. Write it like {{000..127}}."},
{"unknown-scheme",
 "--data reads s3:// but not {scheme}. For an S3-compatible store, set AWS_ENDPOINT_URL. Or copy "
 "a part of the data here, and give --samples and --data-location."},
{"no-data-named", "--data names nothing. Give a folder, files or a pattern."},
{"png-without-header", "damaged PNG: no header"},
{"record-cut-short", "cut short in a record"},
{"record-without-magic", "corrupt record (no magic number)"},
{"corrupt-gzip", "corrupt gzip data"},
{"record-without-image", "a record with no image, audio or video"},
{"reading-shards", "reading: {done} of {all} shards"},
{"damaged-shard", "the shard {path} is damaged and is left out: {problem}."},
{"shard-starts-wrong", "at offset 0, it does not start as the other shards do"},
{"mixed-shards",
 "--data mixes {format} and {other} shards, such as {path}. Name those of one dataset."},
{"no-whole-shard", "{damage}. No shard is whole: copy or write the data again."},
{"corrupt-record-length", "corrupt record length"},
{"wrong-checksum", "corrupt record (wrong checksum)"},
{"folder-timed-out",
 "the time limit ended {named:number} files into {prefix}, and this file system does not say how "
 "many more there are. Raise --time-limit, or give --data a part of the dataset and --samples "
 "the whole count."},
{"tar-without-end", "cut short (no end mark)"},
{"member-cut-short", "cut short in a member"},
{"corrupt-tar-header", "corrupt tar header"},
{"webp-without-header", "damaged WebP: no header"},
{"damaged-webp", "damaged or animated WebP"},
{"bucket-answers", "--data {url}: the server answers {code:?{code}|HTTP {status}}"},
{"no-such-bucket", "{answer}. Check the bucket's name."},
{"bucket-failed", "{answer}. Try again, and check AWS_ENDPOINT_URL and AWS_REGION."},
{"bucket-needs-credentials",
 "{answer}, and no credentials were found. Set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or "
 "AWS_PROFILE. For SSO or a role, run: eval \"$(aws configure export-credentials --format env)\""},
{"bucket-refuses-credentials",
 "{answer}. Check that the credentials are right and current, and allow s3:ListBucket and "
 "s3:GetObject."},
{"unreal-image-size",
 "its header claims {width}x{height} pixels, which is {empty:?too small|too large} to be real"},
{"cut-short", "cut short"},
{"record-claims-more", "{past_the_end:?cut short|corrupt}: a record claims {bytes} more bytes"},
{"at-offset", "{problem} at offset {offset}{compressed:? of the decompressed data}"},
{"shards-partly-read",
 "only {read:bytes} of {bytes:bytes} was read, so the count of {samples:number} samples is "
 "extrapolated. Give --samples{remote:? if you know it|, or raise --time-limit}."},
{"listing-objects", "listing: {objects:number} objects"},
{"downloading-files", "downloading: {files} files"},
{"counting-files", "counting: {files:number} files"},
{"reading-rows", "reading: {rows:number} rows"},
{"bad-row", "{path}, line {line}: {problem}"},
{"bad-text-file", "{path}: {problem}. Copy or write the file again."},
{"row-is-no-json",
 "the row {cut_short:?ends before its JSON does|is not valid JSON in UTF-8, at its byte {byte}}. "
 "Correct it or remove it."},
{"row-is-no-object", "a row must be a JSON object, such as {{\"text\": \"...\"}}. Correct it or remove it."},
{"row-too-long",
 "the row is over {most:bytes} long. Put each row on a line of its own, and split a longer "
 "document."},
{"row-too-deep", "the row nests more than {most} levels deep. Correct it or remove it."},
{"text-after-array",
 "more follows the end of the array. Save one array of rows, or one JSON object a line."},
{"rows-without-comma", "a comma is missing between two rows of the array. Add it."},
{"comma-after-rows", "a comma follows the last row of the array. Remove it."},
{"array-cut-short", "the file ends before its array does. Copy or write it again."},
{"unknown-layout",
 "the row has {keys:?the keys {keys}|no keys}, and its values fit no known layout. The layouts are: text; "
 "messages; conversations; instruction and output; prompt and completion; chosen and rejected; "
 "input_ids. Rename the keys to one of these, and fill in any that is null."},
{"wrong-row-value", "'{key}' must be {wanted}. Correct the row or remove it."},
{"wanted-text", "a string"},
{"wanted-ids", "a list of whole numbers"},
{"wanted-messages", "a list of messages, each with 'role' and 'content', or 'from' and 'value'"},
{"mixed-pairs",
 "this row {paired:?has|lacks} 'chosen' and 'rejected', unlike those before it. Give --data only "
 "the rows of one kind of training."},
{"json-without-rows", "JSON that holds no rows of a known layout"},
{"held-out-rows",
 "files named as a validation or test split, such as {path}, count as {rows:#validation sample} "
 "and are not trained on. To train on one, name it with --data."},
{"text-partly-read",
 "{read:bytes} of {bytes:bytes} was read, so the count of {rows:number} rows ({low:number} to "
 "{high:number}) is an estimate, and a far longer or a bad row may have been missed. "
 "{starts_only:?A gzip file can be read only from its start, so if it is sorted by length the "
 "count and the lengths are wrong. Unpack it, or raise|For an exact count, raise} --time-limit."},
{"damaged-bitmap", "damaged, or a kind of BMP or PPM that is not read"},
{"damaged-tiff", "damaged TIFF"},
{"no-libtiff",
 "reading TIFF needs libtiff, which is not installed. On Debian or Ubuntu, install libtiff6."},
{"damaged-zip", "not a whole zip archive"},
{"member-not-read",
 "{locked:?encrypted, or packed by another method than deflate|{bytes:?it claims {bytes:bytes}, which is over the limit of 256 MiB|empty file}}"},
{"listed-file-missing", "{names_one:?listed, but missing or empty|a row that names no file of a kind that is read}"},
{"listed-files-missing",
 "{manifest} lists files such as {path}, and they are neither beside it, nor in a folder next to "
 "it, nor under the current one. Run this where the paths start, or give --data their folder."},
{"yolo-path-missing",
 "{config} names {entry}, which is not there. Correct its 'path', or give --data the folder of "
 "images."},
{"not-a-yolo-config",
 "{config}{line:?, line {line},} is no data file of YOLO's, in which 'train' names the images. For "
 "a trainer's settings, use --train-config."},
{"no-pyarrow",
 "reading Parquet and Arrow needs pyarrow. Run pip install pyarrow, or name an interpreter that "
 "has it with --python.{output}"},
{"tables-without-rows", "{path} and the tables beside it have no rows. Write the data again."},
{"tables-partly-counted",
 "{stream:?an Arrow stream has no footer, and only its start was read|the time limit came before "
 "every footer was read}, so the count of {samples:number} samples is extrapolated. Give --samples "
 "if you know it."},
{"bad-table-row",
 "{path} holds no encoded images, audio or video, and no text that can be counted: {problem} Or "
 "have your own loader timed: --loader FILE.py:FUNC."},
{"reader-gave-out", "{stalled:?reading it took over {limit_s} s|it crashed its decoder, or passed the limit of memory}"},
{"damaged-file", "damaged ({cause})"},
{"outside-the-splits",
 "{files:#file} in none of the splits, such as {path}, will not be trained on. To train on them, "
 "name their folder with --data, beside that of the training split."},
{"held-out-unread",
 "a held-out split could not be counted, so it is not billed; give --validation-samples if you "
 "evaluate on it. {problem:sentence}"},
{"samples-are-listed",
 "the samples are those that {manifest}{others:? and {others} more like it list| lists}.{folds:? Lists "
 "beside it that repeat its rows are taken for other folds, and are left out.} To take others, "
 "give --data their list or their folder."},
{"segments-in-archive",
 "{manifest} lists parts of recordings, which cannot be looked up inside an archive. Unpack it."},
{"lists-too-long-for-archive",
 "with {path}, the archive holds over 512 MiB of text. Unpack it."},
{"tar-holds-a-folder",
 "{path} holds a folder rather than WebDataset's samples, so it is counted and priced as that "
 "folder. Unpack it before you train."},
{"several-configs",
 "--data holds several datasets, such as {folders}, and a trainer loads one of them. Name its "
 "folder. To train on several together, name each of them, or quote a glob such as 'FOLDER/*'."},
{"not-whole-json", "it is not one whole JSON document"},
{"list-without-paths",
 "no row of {path} names an image, a recording or a video with its extension, or its quotation "
 "marks do not pair up. Correct it, or give --data the folder of the files. Text must be in JSON "
 "Lines, JSON, Parquet or Arrow."},
{"decoded-sound",
 "{path} holds sound as arrays of numbers, which no shipped loader reads. Have your own loader "
 "timed: --loader FILE.py:FUNC."},
