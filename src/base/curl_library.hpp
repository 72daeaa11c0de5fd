#pragma once

#include <curl/curl.h>

#include <string>

namespace advisor {

// libcurl brings thirty libraries with it, which would double the start-up time of commands that
// never touch the network. So it is loaded on first use.
struct CurlLibrary {
  decltype(&curl_easy_init) open;
  decltype(&curl_easy_cleanup) close;
  decltype(&curl_easy_reset) reset;
  decltype(&curl_easy_setopt) set;
  decltype(&curl_easy_perform) perform;
  decltype(&curl_easy_send) send;
  decltype(&curl_easy_recv) receive;
  decltype(&curl_easy_getinfo) info;
  decltype(&curl_easy_strerror) describe;
  decltype(&curl_slist_append) append;
  decltype(&curl_slist_free_all) free_list;
  decltype(&curl_url) open_url;
  decltype(&curl_url_cleanup) close_url;
  decltype(&curl_url_set) set_url;
  decltype(&curl_url_get) get_url;
  decltype(&curl_free) free;
  decltype(&curl_version_info) version;
};

// Throws a Failure if it is not installed.
const CurlLibrary& curl();

// What every transfer of ours has: its address, and the user's certificates.
void set_common_options(CURL* handle, const std::string& url);

} // namespace advisor
