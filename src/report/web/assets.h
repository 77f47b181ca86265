// The files beside this header, as strings. embed.sh makes their C source at build time.
#pragma once

extern const char ASSET_page_html[];
extern const char ASSET_style_css[];
extern const char ASSET_widgets_js[];
extern const char ASSET_tables_js[];
extern const char ASSET_charts_js[];
extern const char ASSET_timeline_js[];
extern const char ASSET_pattern_js[];
extern const char ASSET_roofline_js[];
extern const char ASSET_report_js[];
extern const char ASSET_diff_js[];
